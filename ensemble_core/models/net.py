"""A tiny neural net."""

from typing import Annotated

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from ensemble_core import scoring
from ensemble_core.dataset.training_set import TrainingSet
from ensemble_core.models import inputs, net_training
from ensemble_core.models.family import Family, link_for, setting
from ensemble_core.models.net_model import NetModel, count_parameters, forward, split_layers

CHECKS = 24  # Times that the held-out loss is measured.
PATIENCE = 6
MOST_ROWS = 200_000
RAMP_INPUTS = 300
WEIGHT_BUDGET = 2.5e10  # Rows seen × weights, for automatic epochs.
WEIGHT_DECAY = 0.1
Units = Annotated[int, Meta(ge=1, le=512)]


class NeuralNet(Family, frozen=True, tag="net"):
    """A few small layers, trained by backpropagation."""

    title = "Neural net"
    cost = 4.0
    layers: (
        Annotated[tuple[Units, ...], Meta(title="Layer sizes", min_length=1, max_length=4)] | None
    ) = None
    epochs: Annotated[int, setting("Most epochs", 1, 2000, "Passes over the rows.")] | None = None
    learning_rate: Annotated[float, setting("Learning rate", 0.0001, 0.3, "The peak step.")] = 0.01
    ramps: (
        Annotated[int, setting("Ramps a number", 0, 64, "More ramps allow sharper bends.")] | None
    ) = None

    def fit(self, examples: TrainingSet, seed: int) -> NetModel:
        learning, held = examples.at_most(MOST_ROWS, seed).hold_out(seed)
        numbers = sum(column.kind in ("number", "date") for column in examples.columns)
        ramps = min(32, len(learning) // 30, RAMP_INPUTS // max(1, numbers))
        ramps = ramps if self.ramps is None else self.ramps
        encoder, encoded = inputs.for_nets(learning, seed, ramps=ramps * (ramps * numbers <= 3000))
        link = link_for(examples, may_log=True)
        hidden = self.layers or ((128, 64) if examples.classes > 10 else (64, 32))
        sizes = (len(encoder), *hidden, len(link.shift))
        net = NetModel(encoder, sizes, np.zeros(count_parameters(sizes), np.float32), link)
        return self._trained(net, encoded, learning, held, np.random.default_rng(seed))

    def _trained(
        self,
        net: NetModel,
        encoded: np.ndarray,
        learning: TrainingSet,
        held: TrainingSet,
        random: np.random.Generator,
    ) -> NetModel:
        state = np.zeros((5, len(net.parameters)), np.float32)
        decay = np.zeros_like(net.parameters)
        for layer, rates in zip(
            *(split_layers(net.sizes, one) for one in (state[0], decay)), strict=True
        ):
            layer[:-1] = random.normal(0, len(layer) ** -0.5, layer[:-1].shape)
            rates[:-1] = WEIGHT_DECAY
        state[1] = state[0]
        means = encoded.mean(axis=0)  # Centred inputs train faster. The biases absorb it later.
        encoded -= means
        held_encoded = net.encoder(held.rows.values) - means

        batches = self._batches(len(learning), len(net.parameters), random)
        progress = np.linspace(0, 1, batches[..., 0].size + 1)[1:].reshape(batches.shape[:2])
        rates = self.learning_rate * np.minimum(20 * progress, 1.02 - progress)
        scratch = np.zeros((3, batches.shape[2] * sum(net.sizes)), np.float32)
        aims, held_y = net.link.aims(learning.y).astype(np.float32), held.y
        loss_kind = net_training.LOSSES.get(net.link.kind, net_training.SQUARED)
        watched = slice(None, None, len(learning) // 500 + 1)

        def predict(rows: np.ndarray, parameters: np.ndarray) -> np.ndarray:
            return net.link(
                forward(np.ascontiguousarray(rows), net.sizes, parameters).astype(float)
            )

        best, losses, watched_y = state[1].copy(), [], learning.y[watched]
        for check in range(len(batches)):
            net_training.run_batches(
                encoded,
                aims,
                batches[check],
                rates[check],
                loss_kind,
                np.array(net.sizes),
                state,
                decay,
                scratch,
            )
            training_loss = scoring.loss(watched_y, predict(encoded[watched], state[1]))
            losses.append((training_loss, scoring.loss(held_y, predict(held_encoded, state[1]))))
            since_best = check - np.argmin([held_loss for _, held_loss in losses])
            if since_best == 0:
                best = state[1].copy()
            elif since_best >= PATIENCE:
                break

        link = net.link
        if link.kind == "exp":  # A mean of logs falls short of the mean, so make up the gap.
            gap = watched_y.mean() / predict(encoded[watched], best).mean()
            link = replace(link, shift=link.shift + np.log(gap))
        first = split_layers(net.sizes, best)[0]
        first[-1] -= means @ first[:-1]
        epochs = np.arange(1, len(losses) + 1) * batches[0].size / len(learning)
        curves = dict(
            zip(
                ("epoch", "training", "held out"),
                np.vstack([epochs, np.array(losses).T]),
                strict=True,
            )
        )
        return NetModel(net.encoder, net.sizes, best, link, curves)

    def _batches(self, rows: int, weights: int, random: np.random.Generator) -> np.ndarray:
        """Row positions, shaped (checks, steps between checks, batch)."""
        batch = min(rows, int(np.clip(2 ** round(np.log2(rows**0.5)), 32, 256)))
        steps = min(
            np.clip(45 * rows**0.5, 1500, 10_000), max(500, WEIGHT_BUDGET / weights / batch)
        )
        steps = max(1, int(self.epochs * rows / batch if self.epochs else steps))
        shape = (min(steps, CHECKS), max(1, steps // CHECKS), batch)
        passes = np.tile(np.arange(rows, dtype=np.int32), (int(np.prod(shape)) // rows + 1, 1))
        return random.permuted(passes, axis=1).ravel()[: np.prod(shape)].reshape(shape)
