"""Harbin Institute of Technology's self-built rig, with the states and speeds of `hit_sm`.

Wang et al. 2022, doi 10.1088/1361-6501/ac7941. The bearing is not stated, but the lines in its
envelope spectrum fit a 6205. The files' scales differ a hundredfold.
"""

from rotorlab.data.public import hit_sm
from rotorlab.data.recordings import RemoteFile

read = hit_sm.read


def files() -> list[RemoteFile]:
    return hit_sm.files(hit_sm.REPOSITORY + "Self-built%20dataset/")
