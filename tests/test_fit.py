import json
from itertools import product

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from scipy.signal import lfilter
from support import tones, write_manifest

from rotorlab import fit as fitting
from rotorlab.cli import main
from rotorlab.data.recordings import Dataset, Recording
from rotorlab.diagnose.diagnoser import diagnose
from rotorlab.diagnose.export import _temperature
from rotorlab.diagnose.saved_model import SavedModel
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


def test_a_model_is_replaced_only_on_request_and_never_by_a_failure(tmp_path):
    (out := tmp_path / "model.onnx").write_bytes(b"old")
    with pytest.raises(RotorlabError, match=r"model\.onnx: it exists.*--overwrite"):
        fit(write_manifest(tmp_path), out)
    with pytest.raises(RotorlabError, match=r"none\.csv: no such file"):
        fit(tmp_path / "none.csv", out, overwrite=True)
    assert out.read_bytes() == b"old"


def test_a_failed_diagnosis_keeps_the_report_and_a_verdict_says_what_was_read(
    fitted, tmp_path, capsys
):
    (page := tmp_path / "page.html").write_bytes(b"old")
    options = ["--model", str(fitted.path), "--rate", "12000", "--report", str(page)]
    good = str(fitted.path.with_name("0.npy"))
    assert main(["diagnose", good, str(tmp_path / "none.npy"), *options]) == 1
    assert page.read_bytes() == b"old"
    assert "Read 'column 1', 30,000 samples (2.5 s) at 12000 Hz" in capsys.readouterr().out
    assert main(["diagnose", good, *options]) == 0
    assert b"<img" in page.read_bytes()


def test_a_nan_in_any_weight_is_refused(fitted, tmp_path):
    for index in (0, 5, -1):
        model = onnx.load(fitted.path)
        weight = [w for w in model.graph.initializer if w.data_type == onnx.TensorProto.FLOAT][
            index
        ]
        weight.raw_data = np.float32(np.nan).tobytes() + weight.raw_data[4:]
        onnx.save(model, tmp_path / "nan.onnx")
        with pytest.raises(RotorlabError, match=r"nan\.onnx: it is damaged: a weight is NaN"):
            SavedModel(tmp_path / "nan.onnx")


def test_a_file_that_holds_only_what_format_1_promises_opens(tmp_path):
    """As the first release wrote it."""
    model = onnx.parser.parse_model(
        """<ir_version: 10, opset_import: ["" : 18]>
        old (float[count, 1, 2] windows) => (float[count, 2] probabilities, float novelty) {
            flat = Flatten(windows)
            probabilities = Softmax(flat)
            novelty = Constant<value_float = 0.5>()
        }"""
    )
    about = {"classes": '["a", "b"]', "rate_hz": "12000.0", "window": "2", "split": "time_split"}
    onnx.helper.set_model_props(model, {"rotorlab_format": "1", **about})
    onnx.save(model, tmp_path / "old.onnx")
    assert SavedModel(tmp_path / "old.onnx").ask(np.float32([0, 1] * 9), 12_000).verdict == "b"


def test_every_recording_trains_however_many_or_short():
    sizes = [10**5, *[600] * 2000]
    many = [
        Recording(str(n), "a", np.zeros((1, size), np.float32), 1) for n, size in enumerate(sizes)
    ]
    task = fitting._task(Dataset("d", 1, (*many, Recording("b", "b", many[1].signal, 1))), 512)
    assert len([s for s in task.segments("train") if len(s.offsets)]) == 2002
    assert np.bincount(task.windows("train")[1]).tolist() == [2001, 2001]


def bearing(label, seed, machine=0):
    """Impacts at the label's rate, with a tilt of this bearing's own, on a machine's resonances."""
    rng = np.random.default_rng([seed, len(label)])
    signal = 0.1 * rng.standard_normal(16_000)
    signal[:: {"inner": 74, "outer race": 112}[label]] += 3
    signal = lfilter([1], [1, rng.uniform(-0.9, 0.9)], signal)
    echoes = np.random.default_rng(machine).standard_normal(40) * np.exp(-np.arange(40) / 20)
    return np.float32(lfilter(echoes, 1, signal))


def test_a_model_of_several_bearings_serves_another_and_its_score_is_per_recording(tmp_path):
    rows = ["file,label,rate_hz,group"]
    for label, seed in product(("inner", "outer race"), range(3)):
        np.save(tmp_path / f"{label}{seed}.npy", bearing(label, seed))
        rows.append(f"{label}{seed}.npy,{label},12000,{label}{seed}")
    np.save(tmp_path / "stray.npy", bearing("inner", 5, machine=1))
    (tmp_path / "m.csv").write_text("\n".join([*rows, "stray.npy,inner,12000,stray"]), "utf-8")
    (tmp_path / "m.onnx").touch()
    result = fit(tmp_path / "m.csv", tmp_path / "m.onnx", 20, "cpu", overwrite=True)
    assert "On 7 recordings of 7 bearings" in str(result)
    assert result.counts == {"inner": {"right": 3, "unsure": 1}, "outer race": {"right": 3}}
    model = SavedModel(result.path)
    for label, seed in product(("inner", "outer race"), range(10, 14)):
        assert model.ask(bearing(label, seed), 12_000).verdict == label
        assert model.ask(bearing(label, seed, machine=2), 12_000).verdict == "unsure"


def test_the_folds_do_not_depend_on_the_names_of_the_groups():
    def folds(names):
        rows = [Recording(str(n), "ab"[n // 4], None, 1, group=g) for n, g in enumerate(names)]
        return [sorted(map(names.index, f)) for f in fitting._folds(Dataset("d", 1, rows), "m")]

    assert folds("abcdefgh") == folds("zqxbmake") == [[0, 3, 6], [1, 4, 7], [2, 5]]
