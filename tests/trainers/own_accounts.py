"""Real trainers, each of which returns its own account. Sleeping stands for their work."""

import time

import accelerate
import lightning
import torch
import transformers
from cases import case, run_cases
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.profilers import SimpleProfiler
from torch.utils.data import DataLoader

WORK, LENGTH = 0.06, 8
save = torch.serialization._save


def slow_save(*arguments):
    time.sleep(0.3)
    save(*arguments)


torch.serialization._save = slow_save


def language_model():
    config = transformers.GPT2Config(vocab_size=16, n_positions=64, n_embd=8, n_layer=1, n_head=1)
    model = transformers.GPT2LMHeadModel(config)
    model.lm_head.register_forward_hook(lambda *_: time.sleep(WORK))
    return model


def texts(count):
    return [dict.fromkeys(["input_ids", "labels"], torch.arange(LENGTH))] * count


class Clock(transformers.TrainerCallback):
    """The Trainer has no account of its checkpoints. One follows each evaluation."""

    saving = 0

    def on_evaluate(self, *_, **__):
        self.began = time.monotonic()

    def on_save(self, *_, **__):
        self.saving += time.monotonic() - self.began


def hugging_face(**options):
    arguments = transformers.TrainingArguments(
        "out",
        num_train_epochs=2,
        per_device_train_batch_size=4,
        per_device_eval_batch_size=2,
        gradient_accumulation_steps=2,
        include_num_input_tokens_seen=True,
        use_cpu=True,
        report_to="none",
        disable_tqdm=True,
        **options,
    )
    clock = Clock()
    trainer = transformers.Trainer(
        language_model(),
        arguments,
        train_dataset=texts(157),
        eval_dataset=texts(60),
        callbacks=[clock],
    )
    metrics = trainer.train().metrics
    evaluating = sum(entry.get("eval_runtime", 0) for entry in trainer.state.log_history)
    tokens = trainer.state.num_input_tokens_seen
    return {**metrics, "tokens": tokens, "evaluating": evaluating, "saving": clock.saving}


@case
def trainer_alone():
    return hugging_face(save_strategy="no")


@case
def trainer_with_pauses():
    return hugging_face(eval_strategy="epoch", save_strategy="epoch")


class Slow(torch.nn.Linear):
    def forward(self, x):
        time.sleep(WORK)
        return super().forward(x)


class Regression(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = Slow(2, 2)

    def training_step(self, x):
        return self.layer(x).sum()

    def validation_step(self, x):
        self.layer(x)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())


@case
def with_lightning():
    profiler = SimpleProfiler()
    profiler.describe = bool  # which would print the table and forget it
    trainer = lightning.Trainer(
        accelerator="cpu",
        max_epochs=2,
        logger=False,
        enable_progress_bar=False,
        profiler=profiler,
        callbacks=ModelCheckpoint("checkpoints"),
        plugins=LightningEnvironment(),
    )
    trainer.fit(Regression(), DataLoader(torch.ones(120, 2), 4), DataLoader(torch.ones(30, 2)))
    return {
        name.rpartition(".")[2]: sum(times) for name, times in profiler.recorded_durations.items()
    }


@case
def with_accelerate():
    accelerator = accelerate.Accelerator(cpu=True, gradient_accumulation_steps=2)
    model = Slow(2, 2)
    model, optimizer, loader = accelerator.prepare(
        model, torch.optim.SGD(model.parameters()), DataLoader(torch.ones(239, 2), 4, shuffle=True)
    )
    began = time.monotonic()
    for x in loader:
        with accelerator.accumulate(model):
            accelerator.backward(model(x).sum())
            optimizer.step()
            optimizer.zero_grad()
    trained = time.monotonic()
    accelerator.save_state("state")
    return trained - began, time.monotonic() - trained


@case
def generating():
    model, times = language_model().eval(), []
    model.register_forward_pre_hook(lambda *_: times.append(-time.monotonic()))
    model.register_forward_hook(lambda *_: times.append(times.pop() + time.monotonic()))
    for _ in range(2):
        model.generate(torch.ones(1, 4, dtype=torch.long), min_new_tokens=15, max_new_tokens=15)
    return sorted(times)


run_cases()
