"""Trains a small network with Lightning, with accumulation and a validation after each epoch."""

import lightning
import torch
from account import Account
from lightning.pytorch.plugins.environments import LightningEnvironment
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

BATCH, WIDTH = (4096, 2048) if torch.cuda.is_available() else (128, 256)


class Regression(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.network = nn.Sequential(nn.Linear(8, WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH))
        self.forwards = 0

    def loss(self, batch):
        self.forwards += self.training
        loss = (self.network(batch[0]).mean(1) - batch[0].sum(1)).square().mean()
        account.losses.append(loss.item())
        return loss

    def training_step(self, batch):
        return self.loss(batch)

    def validation_step(self, batch):
        self.loss(batch)

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters())

    def on_before_optimizer_step(self, _):
        account.before_update()

    def optimizer_step(self, *arguments):
        super().optimizer_step(*arguments)
        account.after_update()


def loader(batches):
    return DataLoader(TensorDataset(torch.randn(batches * BATCH, 8)), batch_size=BATCH)


lightning.seed_everything(0)
account, model = Account(), Regression()
trainer = lightning.Trainer(
    max_epochs=2,
    accumulate_grad_batches=2,
    devices=1,
    logger=False,
    enable_progress_bar=False,
    # Looking for a cluster would start MPI wherever mpi4py is installed.
    plugins=LightningEnvironment(),
)
trainer.fit(model, loader(20), loader(3))
account.save(
    trainer.global_rank,
    steps=trainer.global_step,
    backwards=trainer.current_epoch * trainer.num_training_batches,
    forwards=model.forwards,
    samples=model.forwards * BATCH,
    evaluates=True,
)
