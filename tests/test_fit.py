import json

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from support import tones, write_manifest

from rotorlab.diagnose.diagnoser import diagnose
from rotorlab.diagnose.export import _temperature
from rotorlab.dsp.resampling import resample
from rotorlab.errors import RotorlabError
from rotorlab.fit import fit

pytestmark = pytest.mark.xdist_group("fit")
LABELS = ["<b>", "=1+1", "$^é_$"]


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fit")
    return fit(write_manifest(folder, LABELS), folder / "model.onnx", steps=40, device="cpu")


def test_it_says_its_scores_and_their_split(fitted):
    assert fitted.scores["accuracy"] > 0.99
    assert "Held out (time_split): the last 30% of each recording" in str(fitted)
    assert "<b>" not in fitted._repr_html_()


@pytest.mark.parametrize("count", [1, 7])
def test_the_file_runs_in_onnxruntime_alone_and_agrees_with_torch(fitted, count):
    session = onnxruntime.InferenceSession(fitted.path)
    about = session.get_modelmeta().custom_metadata_map
    assert (about["rotorlab_format"], float(about["rate_hz"])) == ("1", 12_000)
    assert json.loads(about["classes"]) == sorted(LABELS)
    mixed = sum(recording.signal for recording in tones().recordings)
    windows = 5 + 30 * mixed[:, : count * int(about["window"])].reshape(count, 1, -1)
    with torch.no_grad():
        expected = fitted.model(torch.as_tensor(windows))
    for ours, theirs in zip(session.run(None, {"windows": windows}), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-3)
    assert b".py" not in fitted.path.read_bytes()


def test_it_labels_a_known_signal_at_any_rate_and_scale_and_no_other(fitted, tmp_path):
    def ask(signal, rate_hz=12_000):
        np.save(tmp_path / "a.npy", signal)
        return diagnose(tmp_path / "a.npy", rate_hz=rate_hz, model=fitted.path)

    known = tones().recordings[0].signal[:, 21_000:]
    result = ask(100 * resample(known, 12_000, 20_000), 20_000)
    assert (result.verdict, result.confidence > 0.9) == ("<b>", True)
    assert "<b>" not in result._repr_html_()
    brown = np.random.default_rng(0).standard_normal(20_000).cumsum()
    assert {ask(brown).verdict, ask(known, 6000).verdict, ask(known[:, :99]).verdict} == {"unsure"}


def test_a_model_of_a_later_format_is_refused(fitted, tmp_path):
    model = onnx.load(fitted.path)
    onnx.helper.set_model_props(model, {"rotorlab_format": "2"})
    onnx.save(model, tmp_path / "later.onnx")
    with pytest.raises(RotorlabError, match=r"later\.onnx: written by a newer rotorlab"):
        diagnose("a.npy", model=tmp_path / "later.onnx")


def test_the_temperature_undoes_overconfidence():
    torch.manual_seed(0)
    logits = 2 * torch.randn(20_000, 4)
    labels = torch.multinomial(logits.softmax(1), 1)[:, 0]
    assert _temperature(3 * logits, labels) == pytest.approx(3, rel=0.05)


def test_a_short_recording_and_a_wrong_output_are_refused_before_training(tmp_path):
    manifest = write_manifest(tmp_path)
    with pytest.raises(RotorlabError, match=r"ends in \.onnx"):
        fit(manifest, manifest)
    np.save(tmp_path / "1.npy", np.load(tmp_path / "1.npy")[:2000])
    with pytest.raises(RotorlabError, match=r"1\.npy is too short; each recording needs 0\.36 s"):
        fit(manifest, tmp_path / "model.onnx")
