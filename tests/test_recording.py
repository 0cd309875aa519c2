"""The bookkeeping around CUDA graphs and a buffer on a device, with the CPU standing in."""

import pytest
import torch
from helpers import assert_same_weights, fit, fit_with_a_break, tiny

from rl_lightning import DQN, TD3
from rl_lightning.acceleration.recording import Recorded
from rl_lightning.common.errors import InputError


class Tape:
    """Like a CUDA graph, a replay takes no arguments and fills the same outputs."""

    def __init__(self):
        self.recordings = self.replays = 0

    def __call__(self, work):
        self.recordings += 1
        output = torch.zeros(())

        def replay():
            self.replays += 1
            output.copy_(*work())

        return replay, [output]


def accumulate(total, batch, answer):
    total += batch.sum()
    answer.copy_(2 * batch)
    return [total.clone()]


def test_replays_see_new_batches_and_replaced_state():
    tape, total, outputs = Tape(), torch.zeros(()), []
    recorded = Recorded(accumulate, tape)
    for step in range(1, 9):
        if step == 6:
            total = torch.tensor(100.0)
        batch, answer = torch.full((2,), float(step)), torch.zeros(2)
        outputs += recorded(total, batch, answer)
        assert answer.tolist() == [2 * step] * 2
    assert torch.stack(outputs).tolist() == [2, 6, 12, 20, 30, 112, 126, 142]
    assert total == 142
    assert (tape.recordings, tape.replays) == (2, 5)


def test_what_cannot_be_recorded_goes_on_and_says_so_once(capsys):
    def refuse(work):
        raise RuntimeError("operation not permitted when stream is capturing")

    recorded, total = Recorded(accumulate, refuse), torch.zeros(())
    for _ in range(5):
        recorded(total, torch.ones(1), torch.zeros(1))
    assert total == 5
    assert capsys.readouterr().err.count("without a CUDA graph: operation not permitted") == 1


@pytest.mark.parametrize(
    ("cls", "settings"),
    [
        (TD3, {"buffer_size": 70}),
        (DQN, {"buffer_size": 20, "train_every": 25, "prioritized": True}),
    ],
)
def test_a_buffer_on_the_device_changes_nothing(cls, settings):
    mirrored = fit_with_a_break(lambda: tiny(cls, buffer_on_device=True, **settings), 150)
    assert mirrored.buffer.mirror is not None
    assert_same_weights(mirrored, fit(tiny(cls, **settings)))


def test_images_stay_on_the_host():
    with pytest.raises(InputError, match="does not take images"):
        DQN("MinAtar/Breakout-v1", buffer_on_device=True)
