"""A tiny neural net."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from ensemble_core.dataset.training_set import TrainingSet
from ensemble_core.metrics.scores import training_metric
from ensemble_core.metrics.targets import Targets
from ensemble_core.models import inputs, net_training
from ensemble_core.models.family import Family, link_for, link_for_counts
from ensemble_core.models.net_model import NetModel, count_parameters, forward, split_layers
from ensemble_core.models.settings import DerivedCount, setting

CHECKS = 24  # Times that the held-out loss is measured.
PATIENCE = 6
MOST_ROWS = 200_000
RAMP_INPUTS = 300
WEIGHT_BUDGET = 2.5e10  # Rows seen × weights, for automatic epochs.
Units = Annotated[int, Meta(ge=1, le=512)]


class NeuralNet(Family, frozen=True, tag="net"):
    """A few small layers, trained by backpropagation.

    Parameters
    ----------
    layers : sequence of int, optional
        The size of each hidden layer.
    epochs : int, optional
        The most passes over the rows.
    learning_rate : float, default 0.01
    ramps : int, optional
        Each number also enters as this many ramps between its quantiles.
    decay : float, default 0.1
        How hard the weights are pulled towards zero.
    derived : int, default 0
        As for `BoostedTrees`.
    name : str, optional
    """

    title = "Neural net"
    follows_level = True
    cost = 4.0
    layers: (
        Annotated[tuple[Units, ...], Meta(title="Layer sizes", min_length=1, max_length=4)] | None
    ) = None
    epochs: Annotated[int, setting("Most epochs", 1, 2000, "Passes over the rows.")] | None = None
    learning_rate: Annotated[float, setting("Learning rate", 0.0001, 0.3, "The peak step.")] = 0.01
    ramps: (
        Annotated[int, setting("Ramps a number", 0, 64, "More ramps allow sharper bends.")] | None
    ) = None
    decay: Annotated[float, setting("Weight decay", 0, 10, "Pulls weights towards zero.")] = 0.1
    derived: DerivedCount = 0

    def fit(self, training: TrainingSet, seed: int) -> NetModel:
        learning, held = training.at_most(MOST_ROWS, seed).hold_out(seed)
        numbers = sum(column.kind in ("number", "date") for column in training.columns)
        ramps = min(32, len(learning) // 30, RAMP_INPUTS // max(1, numbers))
        ramps = ramps if self.ramps is None else self.ramps
        encoder, encoded = inputs.for_nets(
            learning, seed, ramps=ramps * (ramps * numbers <= 3000), derived=self.derived
        )
        link = link_for(training, may_log=True)
        if training.objective == "counts":
            link = link_for_counts(learning)[0]
        hidden = self.layers or ((128, 64) if training.classes > 10 else (64, 32))
        sizes = (len(encoder), *hidden, len(link.shift))
        net = NetModel(encoder, sizes, np.zeros(count_parameters(sizes), np.float32), link)
        return self._trained(
            net, encoded, learning, held, np.random.default_rng(seed)
        ).bias_corrected(training)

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
            rates[:-1] = self.decay
        state[1] = state[0]
        means = encoded.mean(axis=0)  # Centred inputs train faster. The biases absorb it later.
        encoded -= means
        held_encoded = net.encoder(held.rows) - means

        batches = self._batches(learning, len(net.parameters), random)
        progress = np.linspace(0, 1, batches[..., 0].size + 1)[1:].reshape(batches.shape[:2])
        rates = self.learning_rate * np.minimum(20 * progress, 1.02 - progress)
        scratch = np.zeros((3, batches.shape[2] * sum(net.sizes)), np.float32)
        is_counts = learning.objective == "counts"
        response = (
            learning.y / np.exp(net.link.shift) if is_counts else net.link.targets(learning.y)
        )
        response = response.astype(np.float32)
        loss_kind = net_training.LOSSES.get(
            net.link.kind if learning.classes else learning.objective, net_training.SQUARED
        )
        watched = slice(None, None, len(learning) // 500 + 1)
        watched_targets, held_targets = Targets.of(learning)[watched], Targets.of(held)
        metric = training_metric(learning)

        def predict(rows: np.ndarray, parameters: np.ndarray) -> np.ndarray:
            return net.link(
                forward(np.ascontiguousarray(rows), net.sizes, parameters).astype(float)
            )

        best, losses = state[1].copy(), []
        for check in range(len(batches)):
            net_training.run_batches(
                encoded,
                response,
                batches[check],
                rates[check],
                loss_kind,
                np.array(net.sizes),
                state,
                decay,
                scratch,
            )
            training_loss = metric.score(watched_targets, predict(encoded[watched], state[1]))
            losses.append(
                (training_loss, metric.score(held_targets, predict(held_encoded, state[1])))
            )
            since_best = check - np.argmin([held_loss for _, held_loss in losses])
            if since_best == 0:
                best = state[1].copy()
            elif since_best >= PATIENCE:
                break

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
        return NetModel(net.encoder, net.sizes, best, net.link, curves)

    def _batches(
        self, training: TrainingSet, weights: int, random: np.random.Generator
    ) -> np.ndarray:
        """Row positions, shaped (checks, steps between checks, batch). A heavy row comes up
        more."""
        rows = len(training)
        batch = min(rows, int(np.clip(2 ** round(np.log2(rows**0.5)), 32, 256)))
        steps = min(
            np.clip(45 * rows**0.5, 1500, 10_000), max(500, WEIGHT_BUDGET / weights / batch)
        )
        steps = max(1, int(self.epochs * rows / batch if self.epochs else steps))
        shape = (min(steps, CHECKS), max(1, steps // CHECKS), batch)
        passes = np.tile(np.arange(rows, dtype=np.int32), (int(np.prod(shape)) // rows + 1, 1))
        if training.weights is not None:
            ends = np.cumsum(training.weights)
            passes = np.searchsorted(ends[:-1], passes + random.random((len(passes), 1))).astype(
                np.int32
            )
        return random.permuted(passes, axis=1).ravel()[: np.prod(shape)].reshape(shape)
