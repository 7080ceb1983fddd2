# Each page of the report is one notebook, and one stage. Finished runs live in store/, which DVC
# does not manage: a stage that runs again trains only what is new.

stages:
  # Checks params.yaml. Then it lists what each page depends on: its keys, its notebook, the code,
  # your own models and recordings. A page runs again only if its list has changed.
  inputs:
    matrix:
      profile: ["${profile}"]
    cmd: python -m rotorlab.stage inputs ${item.profile}
    always_changed: true
    params:
      - params.yaml:
    outs:
      - build/${item.profile}/inputs: {cache: false}

  recordings:
    matrix:
      profile: ["${profile}"]
    cmd: python -m rotorlab.stage page ${item.profile} recordings
    deps:
      - build/${item.profile}/inputs/recordings.txt
    outs:
      - build/${item.profile}/pages/recordings

  study:
    matrix:
      profile: ["${profile}"]
      study: ${studies}
    cmd: python -m rotorlab.stage page ${item.profile} ${item.study}
    deps:
      - build/${item.profile}/inputs/${item.study}.txt
    outs:
      - build/${item.profile}/pages/${item.study}

  # Each does nothing unless `beyond` lists it.
  beyond:
    matrix:
      profile: ["${profile}"]
      study: [rotornet, robustness, transfer]
    cmd: python -m rotorlab.stage beyond ${item.profile} ${item.study}
    deps:
      - build/${item.profile}/inputs/${item.study}.txt
    outs:
      - build/${item.profile}/beyond/${item.study}

  report:
    matrix:
      profile: ["${profile}"]
    cmd: python -m rotorlab.stage report ${item.profile}
    deps:
      - build/${item.profile}/inputs/summary.txt
      - build/${item.profile}/pages
      - build/${item.profile}/beyond
    outs:
      - build/${item.profile}/report
    metrics:
      - metrics/${item.profile}.json: {cache: false}

  # reports/ is not an output, because DVC deletes a stage's outputs before it runs the stage.
  publish:
    matrix:
      profile: ["${profile}"]
    cmd: python -m rotorlab.stage publish ${item.profile}
    always_changed: true
    deps:
      - build/${item.profile}/report
