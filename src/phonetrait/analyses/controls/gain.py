"""A gain in skill over the controls, with a test and an interval that agree.

The test is that of the held-out r, with the controls' prediction in place of the training mean.
Let s be the spread of what behaviour adds, over that of what the controls leave. Of what they
leave, behaviour then explains 2rs - s², which is r² less a loss of (r - s)² for being too bold or
too timid. So the gain is above zero if r is above |r - s|, and r's limits carry over to it.
"""

from dataclasses import dataclass

import numpy as np

from phonetrait.core.dataset import Floats
from phonetrait.models.held_out import HeldOut


@dataclass(frozen=True)
class Gain:
    """One target's gains, one a model. The baseline of `held_out` is the controls' prediction."""

    held_out: HeldOut
    skill_controls: float

    @property
    def gain(self) -> Floats:
        """The rise in skill."""
        return (1 - self.skill_controls) * self.held_out.skill

    @property
    def _loss(self) -> Floats:
        return np.asarray((self.held_out.test.r**2 - self.held_out.skill).clip(min=0))

    @property
    def p(self) -> Floats:
        """One-sided: the gain is above zero."""
        return self.held_out.test.p_above(np.sqrt(self._loss))

    def interval(self, tail: float) -> tuple[Floats, Floats]:
        """Return limits with `tail` beyond each. The lower is above zero exactly if p < `tail`."""
        own = self.held_out
        limits, skill = np.array(own.test.interval(tail)), own.skill
        added, left = (
            np.square(v - own.baseline).sum(axis=(0, 1)) for v in (own.predicted, own.observed)
        )
        # The first holds if a model's boldness follows the signal, the second if it does not.
        low, high = limits * np.abs(limits) - self._loss
        fixed = skill + 2 * np.sqrt(added / left) * (limits - own.test.r)
        low = np.where(low > 0, np.minimum(low, skill), np.minimum(low, fixed[0]))
        high = np.maximum(high, fixed[1]).clip(max=1)
        return (1 - self.skill_controls) * low, (1 - self.skill_controls) * high
