"""The guide's callbacks, taken from its page."""

import sys

from manual_pages import blocks_needing

PRELUDE = """
import sys
sys.modules["tensorboard.compat.notf"] = sys  # or TensorBoard takes seconds to import TensorFlow

import lightning, torch, transformers

config = transformers.GPT2Config(vocab_size=16, n_positions=8, n_embd=8, n_layer=1, n_head=1)
model = transformers.GPT2LMHeadModel(config)
texts = [dict.fromkeys(["input_ids", "labels"], torch.arange(8))] * 8

class Module(lightning.LightningModule):
    def training_step(self, batch):
        return self.model(**batch).loss

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters())

module, loader = Module(), torch.utils.data.DataLoader(texts)
module.model = model
"""


def test_the_guides_callbacks(machine):
    code = "".join(block.text for block in blocks_needing("trainers"))
    (machine.directory / "train.py").write_text(PRELUDE + code)
    machine.env["CUDA_VISIBLE_DEVICES"] = ""
    machine.collect_garbage_rarely()
    machine.run(sys.executable, "train.py")
    for folder in "out", "lightning_logs":
        (events,) = (machine.directory / folder).rglob("events.out.*")
        assert b"gputime/steps/count" in events.read_bytes()
