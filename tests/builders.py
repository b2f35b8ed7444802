"""Checkpoints made by Brax itself, and probe tasks whose true values are known."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import onnx
import onnxruntime
from brax.training.acme import running_statistics
from brax.training.agents.ppo import checkpoint as brax_checkpoint
from brax.training.agents.ppo import networks as ppo_networks
from snow_rl.cli import main
from snow_rl.config.load import load_config
from snow_rl.ppo.agent import fresh_checkpoint
from snow_rl.ppo.iteration import Trainer
from snow_rl.tasks.interface import State, Task

SIZES = {"state": 5, "privileged_state": 8}


def samples(sizes, count=200, seed=0):
    random = np.random.default_rng(seed)
    return jax.tree.map(lambda size: (1 + 3 * random.normal(size=(count, size))).astype(np.float32), sizes)


def brax_agent(sizes=SIZES, mode="welford", std_eps=0.0, actions=3, normalise=True, **keywords):
    """Brax's networks, params and checkpoint config."""
    keys = {"value_obs_key": "privileged_state"} if sizes == SIZES else {}
    keywords = {"policy_hidden_layer_sizes": (8, 6), "value_hidden_layer_sizes": (7,)} | keys | keywords
    factory = functools.partial(ppo_networks.make_ppo_networks, **keywords)
    preprocess = {"preprocess_observations_fn": running_statistics.normalize} if normalise else {}
    networks = factory(sizes, actions, **preprocess)
    normaliser = running_statistics.init_state(jax.tree.map(jnp.zeros, sizes), std_eps, mode)
    normaliser = running_statistics.update(normaliser, samples(sizes))
    key = jax.random.PRNGKey(0)
    weights = networks.policy_network.init(key), networks.value_network.init(key)
    weights = jax.tree.map(lambda leaf: leaf + 0.1 * jax.random.normal(key, leaf.shape), weights)
    return networks, (normaliser, *weights), brax_checkpoint.network_config(sizes, actions, normalise, factory)


def save_with_brax(folder, params, config, step=7):
    brax_checkpoint.save(folder, step, params, config)
    return folder / f"{step:012d}"


class Probe(Task):
    """The observation is a random cue and the step's number. `rule(cue, action, step)` gives reward and failure."""

    action_size = 1

    def __init__(self, rule, episode_length=8, clock=True):
        self.rule, self.episode_length, self.clock = rule, episode_length, clock
        self.observation_size = {"state": 2}

    def reset(self, key, difficulty=1.0):
        return self._state(jax.random.uniform(key, minval=-0.5, maxval=0.5), jnp.int32(0), 0.0, False)

    def step(self, state, action):
        cue, step = state.info["cue"], state.info["step"] + 1
        return self._state(cue, step, *self.rule(cue, action[0], step))

    def _state(self, cue, step, reward, done):
        obs = {"state": jnp.array([cue, step * self.clock])}
        return State(None, obs, jnp.float32(reward), jnp.asarray(done), {}, {"cue": cue, "step": step})


def aim(cue, action, step):
    return -jnp.square(action - cue), False


def probe_trainer(task, iterations=60, curriculum=None, devices=None, head="tanh_normal", **changes):
    ppo = {"environments": 32, "unroll": 8, "minibatch": 64, "epochs": 4, "steps": 256 * iterations, "discount": 0.8}
    ppo |= {"learning_rate": 1e-2, "schedule": "linear", "entropy_coefficient": 0, "critic_share": 1}
    ppo |= {"smoothness": 0} | changes
    network = {"hidden": [16], "head": head, "initial_std": 0.5}
    settings = load_config(overrides={"pretrain": {"ppo": ppo, "network": network}}).pretrain
    return Trainer(task, fresh_checkpoint(task, settings.network, 0), settings.ppo, curriculum, devices)


class GraphBuilder:
    """An ONNX actor as PyTorch writes one: a fixed batch, transposed weights, and the runner's metadata."""

    def __init__(self, inputs=6, shape=None, opset=18):
        self.shape, self.opset = shape or [1, inputs], opset
        self.nodes, self.constants, self.random = [], [], np.random.default_rng(0)

    def apply(self, operator, *operands, name=None, **attributes):
        names = []
        for operand in operands:
            if not isinstance(operand, str):
                values = np.asarray(operand)
                values = values.astype(np.float32) if values.dtype.kind == "f" else values
                self.constants.append(onnx.numpy_helper.from_array(values, f"c{len(self.constants)}"))
            names.append(operand if isinstance(operand, str) else self.constants[-1].name)
        self.nodes.append(onnx.helper.make_node(operator, names, [name or f"v{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def draw(self, *shape):
        return self.random.normal(size=shape)

    def normalised(self):
        size = self.shape[-1]
        return self.apply("Div", self.apply("Sub", "policy_in", self.draw(1, size)), 1 + self.draw(1, size) ** 2)

    def dense(self, x, inputs, outputs, name=None):
        return self.apply("Gemm", x, self.draw(outputs, inputs), self.draw(outputs), transB=1, name=name)

    def mlp(self, x, inputs=None, name="actions", **elu):
        return self.dense(self.apply("Elu", self.dense(x, inputs or self.shape[-1], 8), **elu), 8, 3, name)

    def save(self, path, outputs=None, others=None, **options):
        def declared(shapes):
            return [onnx.helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, s) for n, s in shapes.items()]

        ends = declared({"policy_in": self.shape} | (others or {})), declared(outputs or {"actions": [1, 3]})
        graph = onnx.helper.make_graph(self.nodes, "policy", *ends, self.constants)
        model = onnx.helper.make_model(graph, ir_version=9, opset_imports=[onnx.helper.make_opsetid("", self.opset)])
        onnx.helper.set_model_props(model, {"kp": "[40, 40, 20]", "joint_names": '["hip", "knee", "ankle"]'})
        onnx.save(onnx.shape_inference.infer_shapes(model), path, **options)
        return path


def run_onnx(path, obs, **others):
    """Every output for each row, in a session of the test's own."""
    session = onnxruntime.InferenceSession(path)
    first = session.get_inputs()[0]
    shape = [size if isinstance(size, int) else 1 for size in first.shape]
    rows = [session.run(None, {first.name: row.astype(np.float32).reshape(shape), **others}) for row in obs]
    return np.array([np.concatenate([each.ravel() for each in row]) for row in rows])


def command(text, *paths):
    """The exit code of `snow-rl`, with these words and then these paths."""
    return main([*text.split(), *map(str, paths)])


def refusal(capsys, text, *paths):
    """The one line that a failing command prints."""
    capsys.readouterr()
    assert command(text, *paths) == 1
    (line,) = capsys.readouterr().err.splitlines()
    return line
