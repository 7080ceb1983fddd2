import numpy as np
import pytest
from scipy.signal import periodogram

from rotorlab.data import simulator
from rotorlab.data.simulator import RATE_HZ, Fault, simulate
from rotorlab.dsp.bearings import BEARING_6205
from rotorlab.dsp.envelope import envelope, envelope_spectrum

# CWRU's published orders for the 6205.
ORDERS = {"inner": 5.4152, "outer": 3.5848, "ball": 4.7135, "cage": 0.39828}


def prominence(signal, at_hz):
    """The envelope spectrum's peak within 1% of a frequency, over its median."""
    hz, amplitude = envelope_spectrum(signal, RATE_HZ)
    near = np.abs(hz - at_hz) < max(0.01 * at_hz, 0.2)
    return amplitude[near].max() / np.median(amplitude[hz < 400])


def steady(*faults, hz=30.0):
    return simulate(np.full(8 * RATE_HZ, hz), faults, seed=0)


def test_orders_match_the_published_ones():
    assert BEARING_6205.orders == pytest.approx(ORDERS, rel=2e-4)


def test_the_envelope_of_a_modulated_tone_is_its_modulation():
    time = np.arange(RATE_HZ) / RATE_HZ
    modulation = 1 + 0.5 * np.cos(2 * np.pi * 40 * time)
    signal = modulation * np.cos(2 * np.pi * 3000 * time)
    np.testing.assert_allclose(envelope(signal), modulation, atol=1e-6)
    hz, amplitude = envelope_spectrum(signal, RATE_HZ)
    assert (hz[amplitude.argmax()], amplitude.max()) == pytest.approx((40, 0.5))


@pytest.mark.parametrize("recording", simulator.bearings("b").recordings, ids=lambda r: r.name)
def test_each_envelope_spectrum_shows_its_own_fault_and_no_other(recording):
    for part in ("inner", "outer", "ball"):
        found = prominence(recording.signal[0], ORDERS[part] * recording.shaft_hz) > 6
        assert found == recording.label.startswith(part), part


@pytest.mark.parametrize(("part", "spacing"), [("inner", 1), ("ball", ORDERS["cage"])])
def test_the_load_zone_gives_moving_faults_sidebands(part, spacing):
    for sign in (-1, 1):
        assert prominence(steady(Fault(part, 1))[0], 30 * (ORDERS[part] + sign * spacing)) > 6
        assert prominence(steady(Fault("outer", 1))[0], 30 * (ORDERS["outer"] + sign * spacing)) < 6


@pytest.mark.parametrize("part", ["inner", "outer", "ball", "tooth"])
def test_a_worse_fault_is_more_prominent_on_every_axis(part):
    mild, severe = Fault(part, 0.3), Fault(part, 1.0)
    for weak, strong in zip(steady(mild), steady(severe), strict=True):
        assert 5 < prominence(weak, 30 * mild.order) < prominence(strong, 30 * mild.order)


def test_a_healthy_rig_has_shaft_and_mesh_tones_but_no_impacts():
    signal = steady()[0]
    hz, density = periodogram(signal, RATE_HZ)
    assert set(hz[np.argsort(density)[-5:]]) == {30, 60, 90, 23 * 30, 46 * 30}
    assert prominence(signal, 30) < 5


def test_impacts_follow_the_shaft_through_a_sweep():
    dataset = simulator.sweep("s")
    recording = next(r for r in dataset.recordings if r.label == "outer large")
    assert dataset.n_channels == 3
    for second, shaft_hz in ((4, 20), (7, 35), (11, 25)):
        piece = recording.signal[0, int((second - 0.1) * RATE_HZ) : int((second + 0.1) * RATE_HZ)]
        hz, amplitude = envelope_spectrum(piece, RATE_HZ)
        assert hz[amplitude.argmax()] == pytest.approx(ORDERS["outer"] * shaft_hz, abs=5)
