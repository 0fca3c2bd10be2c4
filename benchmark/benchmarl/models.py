"""Models for the layouts with slots, what any model needs to see, and models from plain data."""

import importlib.util
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from benchmarl.models import DeepsetsConfig, GnnConfig, Mlp, MlpConfig, model_config_registry
from benchmarl.models.common import Model, ModelConfig, SequenceModelConfig, parse_model_config
from tensordict import TensorDictBase
from torchrl.objectives import DiscreteSACLoss, LossModule

from switchfl.slots import LAYOUTS

from ..errors import UserError, no_such, one_line
from ..torchrl.internals import run_shared_network


def _slots_that_are(feature: str, tensordict: TensorDictBase, group: str) -> torch.Tensor:
    features = next(layout.features for layout in LAYOUTS.values() if layout.group == group)
    return tensordict.get((group, "observation"))[..., features.index(feature) - len(features)] > 0


def _spread(values: torch.Tensor, rows: torch.Tensor, shape: torch.Size) -> torch.Tensor:
    """`values` in these of the flattened slots, and zeros in the others."""
    return values.new_zeros(shape.numel(), values.shape[-1]).index_copy(0, rows, values).view(*shape, -1)


class SkippingMlp(Mlp):
    """BenchMARL's MLP, run only where it matters: for logits on slots that choose, for values on unfinished ones."""

    def _forward(self, tensordict: TensorDictBase) -> TensorDictBase:
        group, reads_slots = self.agent_group, self.in_keys == [(self.agent_group, "observation")]
        if self.centralised or self.n_agents == 1 or not (self.share_params and reads_slots):
            return super()._forward(tensordict)
        if self.out_key == (group, "logits"):
            matters = _slots_that_are("choosing", tensordict, group)
        else:
            matters = ~_slots_that_are("finished", tensordict, group)
        rows = matters.flatten().nonzero().squeeze(1)
        values = run_shared_network(self.mlp, tensordict.get(self.in_key).flatten(0, -2).index_select(0, rows))
        return tensordict.set(self.out_key, _spread(values, rows, matters.shape))


class _SlotModel(Model):
    """It reads those of its inputs that have one vector for each slot."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        if not self.input_has_agent_dim:
            raise ValueError(f"{type(self).__name__} reads the slots, so it cannot follow a layer that joins them")
        sizes = {key: spec.shape[-1] for key, spec in self.input_spec.items(True, True) if spec.ndim == 2}
        self._vectors, self.inputs, self.outputs = list(sizes), sum(sizes.values()), self.output_leaf_spec.shape[-1]

    def vectors(self, tensordict: TensorDictBase) -> torch.Tensor:
        parts = [tensordict.get(key) for key in self._vectors]
        return parts[0] if len(parts) == 1 else torch.cat(parts, -1)


class NeighbourGnn(_SlotModel):
    """A layer of PyTorch Geometric on the env's own edges. BenchMARL's `Gnn` cannot take edges from an env."""

    def __init__(self, gnn_class: type, gnn_kwargs: dict[str, Any] | None, **settings: Any) -> None:
        super().__init__(**settings)
        if self.centralised or not self.share_params:
            raise ValueError("a GNN on the env's edges shares its weights, and is no centralised critic; use pooled")
        self.in_keys = [*self._vectors, (self.agent_group, "neighbours")]
        self.gnn = gnn_class(in_channels=self.inputs, out_channels=self.outputs, **gnn_kwargs or {}).to(self.device)

    def _forward(self, tensordict: TensorDictBase) -> TensorDictBase:
        vectors, neighbours = self.vectors(tensordict), tensordict.get((self.agent_group, "neighbours")).flatten(0, -2)
        targets, places = (neighbours >= 0).nonzero(as_tuple=True)
        sources = neighbours[targets, places] + targets // self.n_agents * self.n_agents
        result = self.gnn(vectors.flatten(0, -2), torch.stack([sources, targets]))
        return tensordict.set(self.out_key, result.view(*vectors.shape[:-1], self.outputs))


class Pooled(_SlotModel):
    """A centralised critic with a value for each slot, from its observation and the mean encoding of all.

    Its weights are always shared. BenchMARL's centralised models give one value, or have weights for each slot.
    """

    def __init__(self, num_cells: Sequence[int], **settings: Any) -> None:
        super().__init__(**settings)
        if len(num_cells) != 2:
            raise ValueError(f"the pooled model has two layers, so num_cells cannot be {list(num_cells)}")
        # MASAC asks for the values of all slots in one row.
        self._in_one_row = not self.output_has_agent_dim and self.outputs % self.n_agents == 0
        self.encode = torch.nn.Linear(self.inputs, num_cells[0], device=self.device)
        self.own = torch.nn.Linear(num_cells[0], num_cells[1], device=self.device)
        self.others = torch.nn.Linear(num_cells[0], num_cells[1], bias=False, device=self.device)
        outputs = self.outputs // self.n_agents if self._in_one_row else self.outputs
        self.head = torch.nn.Linear(num_cells[1], outputs, device=self.device)

    def _forward(self, tensordict: TensorDictBase) -> TensorDictBase:
        matters = ~_slots_that_are("finished", tensordict, self.agent_group)
        rows = matters.flatten().nonzero().squeeze(1)
        worlds, counts = rows // self.n_agents, matters.sum(-1).view(-1, 1).clamp(min=1)
        encoded = self.encode(self.vectors(tensordict).flatten(0, -2).index_select(0, rows)).relu()
        means = encoded.new_zeros(len(counts), encoded.shape[-1]).index_add(0, worlds, encoded) / counts
        hidden = (self.own(encoded) + self.others(means).index_select(0, worlds)).relu()
        values = _spread(self.head(hidden), rows, matters.shape)
        if not self.output_has_agent_dim:
            values = values.flatten(-2) if self._in_one_row else values.mean(-2)
        return tensordict.set(self.out_key, values)


@dataclass
class SkippingMlpConfig(MlpConfig):
    @staticmethod
    def associated_class() -> type[Model]:
        return SkippingMlp


@dataclass
class NeighbourGnnConfig(ModelConfig):
    gnn_class: type
    gnn_kwargs: dict[str, Any] | None = None

    @staticmethod
    def associated_class() -> type[Model]:
        return NeighbourGnn


@dataclass
class PooledConfig(ModelConfig):
    num_cells: Sequence[int] = (64, 64)

    @staticmethod
    def associated_class() -> type[Model]:
        return Pooled


_MODELS = model_config_registry | {
    "skipping_mlp": SkippingMlpConfig,
    "neighbour_gnn": NeighbourGnnConfig,
    "pooled": PooledConfig,
}


def loop_instead_of_vmap(loss: LossModule) -> None:
    """The same numbers, sooner. Under `vmap` a model cannot pick out rows, and `Linear` is slow."""
    loss.value_estimator.deactivate_vmap = True
    if isinstance(loss, DiscreteSACLoss):
        loss.deactivate_vmap = True
        loss.set_vmap_randomness(loss.vmap_randomness)  # this makes the loss take up the change


def layers(model: ModelConfig) -> Sequence[ModelConfig]:
    return model.model_configs if isinstance(model, SequenceModelConfig) else [model]


def reads_state(critic: ModelConfig) -> bool:
    """Whether a centralised critic can read one flat vector. The others read the slots."""
    return not isinstance(layers(critic)[0], DeepsetsConfig | GnnConfig | NeighbourGnnConfig | PooledConfig)


class Inputs(NamedTuple):
    """What models read besides each slot's observation."""

    edges: bool = False
    positions: bool = False
    sets: bool = False

    @classmethod
    def of(cls, *models: ModelConfig) -> "Inputs":
        firsts = [layers(model)[0] for model in models]
        return cls(
            any(isinstance(layer, NeighbourGnnConfig) for model in models for layer in layers(model)),
            any(isinstance(first, GnnConfig) and first.position_key == "position" for first in firsts),
            any(isinstance(first, DeepsetsConfig) for first in firsts),
        )

    @property
    def keys(self) -> list[str]:
        """Those that BenchMARL joins into a model's input."""
        return ["observation", *["position"] * self.positions, *["neighbour_observations"] * self.sets]


def load_model(config: Mapping[str, Any]) -> ModelConfig:
    """From the data of a model's YAML file. That may come from a checkpoint, so it can name only torch's classes."""
    try:
        if "layers" in config:
            parts = [load_model(config["layers"][f"l{number + 1}"]) for number in range(len(config["layers"]))]
            return SequenceModelConfig(parts, config["intermediate_sizes"])
        if config["name"] not in _MODELS:
            raise no_such("model", config["name"], _MODELS)
        for key, value in config.items():
            home = "torch_geometric.nn.conv" if key == "gnn_class" else "torch.nn"
            if key.endswith("class") and value is not None and not re.fullmatch(rf"{re.escape(home)}\.[A-Z]\w*", value):
                raise UserError(f"{key} must be a class of {home}, not {value!r:.80}")
        if "gnn_class" in config and not importlib.util.find_spec("torch_geometric"):
            raise UserError("a GNN needs an extra: pip install 'switchfl[gnn]'")
        return _MODELS[config["name"]](**parse_model_config(dict(config)))
    except (KeyError, TypeError, AttributeError) as error:
        raise UserError(f"the model's settings do not fit: {one_line(error)}") from None
