"""Lightning and the Hugging Face Trainer, both with gradient accumulation."""

import time

import lightning
import torch
from cases import case, run_cases
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments


class Slow(torch.nn.Linear):
    def forward(self, x):
        time.sleep(0.05)
        return super().forward(x)


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer, self.loss = Slow(2, 2), torch.nn.MSELoss()

    def training_step(self, x):
        return self.loss(self.layer(x), x)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())


@case
def with_lightning():
    trainer = lightning.Trainer(
        accelerator="cpu", max_epochs=2, accumulate_grad_batches=2, barebones=True
    )
    began = time.monotonic()
    trainer.fit(Model(), torch.utils.data.DataLoader(torch.ones(4, 2)))
    return trainer.global_step, time.monotonic() - began


@case
def with_hugging_face():
    config = GPT2Config(vocab_size=16, n_positions=4, n_embd=8, n_layer=1, n_head=1)
    arguments = TrainingArguments(
        "out",
        num_train_epochs=1,
        per_device_train_batch_size=2,
        gradient_accumulation_steps=2,
        gradient_checkpointing=True,
        use_cpu=True,
        report_to="none",
        save_strategy="no",
    )
    data = [{"input_ids": torch.arange(4), "labels": torch.arange(4)}] * 12
    return Trainer(GPT2LMHeadModel(config), arguments, train_dataset=data).train().global_step


run_cases()
