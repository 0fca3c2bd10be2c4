"""Which algorithms, models and layouts go together."""

import hashlib
from collections.abc import Iterable

from benchmarl.experiment import Experiment
from benchmarl.models import CnnConfig, DeepsetsConfig
from benchmarl.models.common import ModelConfig

from switchfl import Scenario
from switchfl.engine.network import network_of

from ..errors import UserError
from .algorithms import SemiMdpConfig
from .models import Inputs, PooledConfig, layers


def slot_models(experiment: Experiment) -> list[ModelConfig]:
    """The models that an experiment runs for each slot apart."""
    critics = [experiment.critic_model_config] * experiment.algorithm_config.has_independent_critic()
    return [experiment.model_config, *critics]


def check_combination(experiment: Experiment, layout: str) -> None:
    algorithm = experiment.algorithm_config
    models = [experiment.model_config, *[experiment.critic_model_config] * algorithm.has_critic()]
    if isinstance(algorithm, SemiMdpConfig) and layout != "batched":
        raise UserError("the semi-MDP algorithms need the batched layout")
    if any(isinstance(layer, CnnConfig) for model in models for layer in layers(model)):
        raise UserError("a CNN needs images, and every observation here is a vector")
    if layout == "batched":
        if not isinstance(algorithm, SemiMdpConfig):
            raise UserError(
                "a stock algorithm would bootstrap from another train's decision in the batched layout; "
                "choose the per_train layout, or a semi_mdp algorithm"
            )
        if any(model.is_rnn for model in models):
            raise UserError("recurrent models need a layout with slots: a batched slot serves another train each step")
        if any(Inputs.of(*models)) or any(isinstance(layers(model)[0], PooledConfig) for model in models):
            raise UserError("graph, set and pooled models need a layout with slots: the batched one has no neighbours")
    if models[-1].is_rnn and not models[0].is_rnn:
        raise UserError(
            "BenchMARL marks where episodes begin only for a recurrent policy, so a recurrent critic needs one"
        )
    by_slot = slot_models(experiment)
    if Inputs.of(*by_slot).sets and not all(
        isinstance(layers(each)[0], DeepsetsConfig | PooledConfig) for each in by_slot
    ):
        raise UserError(
            "the policy and this critic get the same input; give both model=deepsets model@critic_model=deepsets"
        )


def tie(layout: str, scenario: Scenario) -> str:
    """What a policy with weights for each slot is bound to, by name."""
    if layout == "per_train":
        return f"a fleet of {len(scenario.trains)} trains"
    network = network_of(scenario)
    return f"the map {hashlib.sha256(network.grid.tobytes()).hexdigest():.8} of {len(network.switches)} switches"


def check_tie(tied_to: str, layout: str, scenarios: Iterable[tuple[str, Scenario]]) -> None:
    """`scenarios` come with the names of their tasks."""
    for task, scenario in scenarios:
        if (found := tie(layout, scenario)) != tied_to:
            raise UserError(
                f"with share_policy_params=false the policy is tied to {tied_to}, but the task {task} has {found}"
            )
