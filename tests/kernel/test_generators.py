"""The generators against known vectors, on each device."""

import numpy as np
import pytest

from swarmfuse._backends import BUFFERS, open_device, sources
from swarmfuse._engine.plan.kernel_key import Generator
from swarmfuse._kernel import INCLUDE
from swarmfuse._kernel.component import enum_constants

DRAWS = 1001
PROGRAM = """
typedef struct { u32 state[8]; } Job;
KERNEL(draw, THREADS) {
  GLOBAL u32 *out = (GLOBAL u32 *)BUFFER(0);
  Rng g;
  for (int k = 0; k < RNG_WORDS; k++) g.state[k] = splat_word(job.state[k]);
  u32 counter[4] = {job.state[0], job.state[1], job.state[2], job.state[3]};
  philox(counter, job.state[4], job.state[5]);
  for (int k = 0; k < 4; k++) if (THREAD == 0) out[k] = counter[k];
  for (int k = 0; k < DRAWS; k++) {
    const word drawn = random_word(&g);
    if (THREAD == 0) out[4 + k] = LANE_OF(drawn, WIDTH - 1);
  }
}
"""


def draw(device, generator, state):
    """Philox of the state's first four words under the next two, and a stream from that state."""
    device = open_device(device)
    threads = 32 if device.properties.threaded else 1
    constants = {"DOUBLE": 0, "FAST_MATH": 0, "TEAM": 1, "THREADS": threads, "DRAWS": DRAWS}
    constants |= {"RNG": generator, "RNG_WORDS": (4, 2, 8)[generator], **({} if threads > 1 else {"WIDTH": 8})}
    constants |= enum_constants(Generator, "RNG")
    text = sources.defines(constants) + sources.prelude(device.prelude) + sources.read([INCLUDE / "generators.h"])
    out = np.empty(4 + DRAWS, np.uint32)
    buffer, job = device.allocate(out.nbytes), np.array([*state, *[0] * 8][:8], np.uint32)
    device.build(text + PROGRAM).bind("draw", job, [buffer] * BUFFERS, 1, threads)()
    buffer.read(out)
    return out[:4].tolist(), out[4:].tolist()


def words(text):
    return [int(word, 16) for word in text.split()]


@pytest.mark.parametrize(
    ("counter_and_key", "expected"),
    [
        ("0 0 0 0 0 0", "6627e8d5 e169c58d bc57ac4c 9b00dbd8"),
        ("ffffffff " * 6, "408f276d 41c83b0e a20bc7c6 6d5451fd"),
        ("243f6a88 85a308d3 13198a2e 03707344 a4093822 299f31d0", "d16cfe09 94fdcceb 5001e420 24126ea1"),
    ],
)
def test_philox_gives_the_vectors_of_random123(device, counter_and_key, expected):
    assert draw(device, 2, words(counter_and_key))[0] == words(expected)


def test_the_philox_stream_counts_through_its_blocks(device):
    stream = draw(device, 2, [7, 9])[1]
    for block in (0, 1, 249):
        assert stream[4 * block : 4 * block + 4] == draw(device, 2, [block, 0, 0, 0, 7, 9])[0]


def test_mwc64x(device):
    stream = draw(device, 1, [949352540, 406302289])[1]
    assert stream[:4] == words("20a2560d d146afe4 60019cef 1fcba09b")
    assert stream[1000] == 1832150147 ^ 278531119


def test_xoshiro128_plus_plus_matches_a_twin_in_python(device):
    def rotated(value, by):
        return (value << by | value >> 32 - by) % 2**32

    state, expected = [1, 2, 3, 4], []
    for _ in range(DRAWS):
        a, b, c, d = state
        expected.append((rotated((a + d) % 2**32, 7) + a) % 2**32)
        state = [a ^ b ^ d, a ^ b ^ c, a ^ c ^ (b << 9) % 2**32, rotated(b ^ d, 11)]
    assert draw(device, 0, [1, 2, 3, 4])[1] == expected


@pytest.mark.parametrize("rng", ["xoshiro", "mwc64x", "philox"])
def test_starts_are_uniform_and_independent(rng, quick_device):
    import swarmfuse as sf
    from tests import state

    swarms = state.start(np.sum, [(0, 1)] * 4, method=sf.PSO(500), runs=8, rng=rng, device=quick_device)
    state.step(swarms)
    x = np.concatenate([state.field(swarms, "x", run) for run in range(8)], axis=1)
    assert len(np.unique(x)) > x.size - 3
    np.testing.assert_allclose(np.sort(x.ravel()), np.linspace(0, 1, x.size), atol=2 / np.sqrt(x.size))
    np.testing.assert_allclose(np.corrcoef(np.c_[x[1:], x[:-1]].T), np.eye(64), atol=4.5 / np.sqrt(500))
