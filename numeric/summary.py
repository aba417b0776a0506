"""Make a `Run`, and its history, from a player."""

from typing import Any

import numpy as np

from .engine import Engine
from .guarantees import Bound, bound_for, certificate_of, leading
from .ledger import Array
from .players import FloatPlayer, PrecisePlayer
from .result import History, Run
from .standing import Standing, current, standing
from .state import Memory

BATCH_ENTRIES = 2**18  # Copies of the book are boiled down when they hold about this many numbers.


class Recorder:
    def __init__(self) -> None:
        self._copies: list[tuple[Array, Array]] = []
        self._standings: list[Standing] = []

    def record(self, engine: Engine) -> None:
        self._copies.append((engine.book.copy(), engine.tally.copy()))
        if len(self._copies) * engine.book.size >= BATCH_ENTRIES:
            self._boil_down(engine)

    def history(self, engine: Engine, bound: Bound | str) -> History | None:
        self._boil_down(engine)
        if not self._standings:
            return None
        past = Standing(*map(np.concatenate, zip(*self._standings, strict=True)))
        against = (
            np.arange(len(past.rounds)),
            bound.tightest(past) if isinstance(bound, Bound) else leading(past.regrets, past),
        )
        limit = bound.on_regrets(past)[against] if isinstance(bound, Bound) else None
        rounds = past.rounds.astype(np.int64)
        return History(rounds, past.learner_loss, past.regrets[against], limit, past.expert_losses, past.weights)

    def _boil_down(self, engine: Engine) -> None:
        if self._copies:
            with engine.numbers.context():
                self._standings.append(standing(engine, *map(np.array, zip(*self._copies, strict=True))).in_floats())
            self._copies.clear()


def summarise(
    player: FloatPlayer | PrecisePlayer, memory: Memory, recorder: Recorder | None = None, **rest: Any
) -> Run:
    def summary(engine: Engine) -> Run:
        settings, export, now = engine.settings, engine.numbers.export, current(engine)
        rough, names = now.in_floats(), settings.names
        losses, regrets, weights = (
            dict(zip(names, map(export, field[0].tolist()), strict=True))
            for field in (now.expert_losses, now.regrets, now.weights)
        )
        bound, certificate = bound_for(settings), certificate_of(engine)
        if certificate and certificate.broken_round:
            bound = f"The bound needs continuous experts, and one jumps in round {certificate.broken_round}."
        return Run(
            learner=settings.learner,
            rule=settings.rule,
            arithmetic=settings.arithmetic,
            eta=settings.eta,
            theta=settings.theta,
            kappa=settings.kappa,
            experts=names,
            rounds=engine.rounds,
            learner_loss=export(now.learner_loss[0]),
            expert_losses=losses,
            weights=weights,
            regret=export(engine.numbers.largest(now.regrets[0][rough.expert_rounds[0] > 0])),
            regrets=regrets,
            expert_rounds=dict(zip(names, rough.expert_rounds[0].astype(int).tolist(), strict=True)),
            guarantee=bound.check(rough, names) if isinstance(bound, Bound) else None,
            why_no_guarantee=bound if isinstance(bound, str) else None,
            certificate=certificate,
            state=player.state(memory),
            history=recorder.history(engine, bound) if recorder else None,
            **rest,
        )

    return player.consult(summary)
