"""Trains with gputime's callbacks and real trackers, and reads their stores back."""

import glob
import json
import os
import re
import time
from importlib import import_module

import lightning
import mlflow
import pytorch_lightning
import torch
import transformers
import wandb
from cases import case, run_cases
from lightning.pytorch import loggers
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.utils.data import DataLoader
from wandb.proto.wandb_internal_pb2 import Record

import gputime
import gputime.lightning
import gputime.transformers

STEPS = 12
KEY = "gputime/steps/count"
STORE = os.environ["MLFLOW_TRACKING_URI"] = f"file://{os.getcwd()}/mlruns"


def from_tensorboard(directory, key):
    (path,) = glob.glob(f"{directory}/**/events.out.*", recursive=True)
    return [(event.step, event.value) for event in EventAccumulator(path).Reload().Scalars(key)]


def from_mlflow(experiment):
    client = mlflow.MlflowClient(STORE)
    (run,) = client.search_runs([client.get_experiment_by_name(experiment).experiment_id])
    assert len([key for key in run.data.metrics if re.match(r"gputime/phases/_.*/count", key)]) == 2
    history = client.get_metric_history(run.info.run_id, KEY)
    return [(each.step, each.value) for each in sorted(history, key=lambda each: each.timestamp)]


def wandb_records(path):
    """LevelDB's log format: blocks of 32 KiB, and a head of 7 bytes before each piece."""
    with open(path, "rb") as file:
        data, at, whole = file.read(), 7, b""
    while at + 7 <= len(data):
        size, kind = int.from_bytes(data[at + 4 : at + 6], "little"), data[at + 6]
        whole += data[at + 7 : at + 7 + size]
        at += 7 + size
        at += -at % 32768 if -at % 32768 < 7 else 0
        if kind in (1, 4):
            yield Record.FromString(whole)
            whole = b""


def from_wandb(key, step):
    (path,) = glob.glob(f"{os.path.dirname(wandb.run.dir)}/*.wandb")
    wandb.finish()
    rows = [
        {item.key or "/".join(item.nested_key): item.value_json for item in record.history.item}
        for record in wandb_records(path)
    ]
    return [(json.loads(row[step]), json.loads(row[key])) for row in rows if key in row]


def await_reading(callback):
    """Makes the steps as slow as the machine, so that numbers are logged during the training."""
    time.sleep(0.02)
    for name in "训练", "验证":
        with gputime.phase(name):
            pass
    if reading := callback._feed.reading:
        reading.process.wait()


class BrokenTracker(transformers.TrainerCallback):
    def on_log(self, args, state, control, logs, **_):
        if any(key.startswith("gputime/") for key in logs):
            raise ConnectionError("the server is down")


class StopsWithoutLoss(transformers.TrainerCallback):
    """A script's own, which knows what the Trainer logs."""

    def on_log(self, args, state, control, logs, **_):
        control.should_training_stop = "loss" not in logs


@case
def hugging_face():
    os.environ["MLFLOW_EXPERIMENT_NAME"] = "trainer"
    config = transformers.GPT2Config(vocab_size=16, n_positions=8, n_embd=8, n_layer=1, n_head=1)
    model = transformers.GPT2LMHeadModel(config)
    callback = gputime.transformers.GputimeCallback(every=0.01, trackers=[BrokenTracker()])
    model.lm_head.register_forward_hook(lambda *_: await_reading(callback))
    arguments = transformers.TrainingArguments(
        "out",
        max_steps=STEPS,
        use_cpu=True,
        save_strategy="no",
        report_to=["tensorboard", "mlflow", "wandb"],
        disable_tqdm=True,
    )
    texts = [dict.fromkeys(["input_ids", "labels"], torch.arange(8))] * 16
    callbacks = [StopsWithoutLoss(), callback]
    with gputime.record():
        transformers.Trainer(model, arguments, train_dataset=texts, callbacks=callbacks).train()
    return {
        "tensorboard": from_tensorboard("out", f"train/{KEY}"),
        "steps_with_a_duration": [*dict(from_tensorboard("out", "train/gputime/duration_s"))],
        "mlflow": from_mlflow("trainer"),
        "wandb": from_wandb(f"train/{KEY}", "train/global_step"),
    }


def fit(package, logger):
    callback = gputime.lightning.GputimeCallback(every=0.01)

    class Regression(package.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(2, 1)
            self.automatic_optimization = False

        def training_step(self, x):
            await_reading(callback)
            self.manual_backward(self.layer(x).sum())
            for optimizer in self.optimizers():
                optimizer.step()

        def configure_optimizers(self):
            """Two, as a GAN has, so that global_step is not the step of the logs."""
            return [torch.optim.SGD([parameter]) for parameter in self.parameters()]

    trainer = package.Trainer(
        accelerator="cpu",
        max_epochs=1,
        logger=logger,
        enable_progress_bar=False,
        enable_checkpointing=False,
        callbacks=[callback],
        plugins=import_module(f"{package.__name__}.plugins.environments").LightningEnvironment(),
    )
    with gputime.record():
        trainer.fit(Regression(), DataLoader(torch.ones(STEPS, 2)))


class BrokenLogger(loggers.logger.DummyLogger):
    def log_metrics(self, *_, **__):
        raise ConnectionError("the disk is full")


@case
def with_lightning():
    real = [
        loggers.TensorBoardLogger("boards"),
        loggers.MLFlowLogger("lightning", tracking_uri=STORE),
        loggers.WandbLogger(offline=True),
    ]
    fit(lightning.pytorch, [BrokenLogger(), *real])
    return {
        "tensorboard": from_tensorboard("boards", KEY),
        "steps_with_a_duration": [*dict(from_tensorboard("boards", "gputime/duration_s"))],
        "mlflow": from_mlflow("lightning"),
        "wandb": from_wandb(KEY, "trainer/global_step"),
    }


@case
def with_lightnings_older_name():
    fit(pytorch_lightning, pytorch_lightning.loggers.TensorBoardLogger("older"))
    return {"tensorboard": from_tensorboard("older", KEY)}


run_cases()
