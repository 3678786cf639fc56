"""A padding token lies outside the embedding, so a kernel faults. The cure pads with a real one.

The driver logs an Xid, which a cluster's health checks may notice.
"""

from tiny import CURED, VOCABULARY, Trainer, make_tokens, need_gpus

PADDING = 0 if CURED else VOCABULARY

need_gpus()
trainer = Trainer()
for step in range(1, 21):
    tokens = make_tokens()
    if step == 15:  # the first short sequence
        tokens[0, -10:] = PADDING
    trainer.step(tokens)
