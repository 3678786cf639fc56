"""The hooks in modules that the job may import after torch, or never."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from . import faults, imports, library, patches
from .torch_compile import EndHook, LimitHook, ReasonHook, StartHook
from .torch_phases import CheckpointHook
from .wrapping import Arguments, Hook, Keywords


class DeepSpeedUpdateHook(Hook):
    """ZeRO calls the PyTorch optimizer once for each group of parameters, and not at all after an
    overflow. It also clips the gradients and gathers the new weights."""

    subject = "DeepSpeed's updates"
    after, abandon = library.after_optimizer, library.abandon

    def before(self, args: Arguments, kwargs: Keywords) -> Any:
        return library.before_optimizer((args[0].basic_optimizer,), {})


# Each name is one that its callers look up at the call, so it also serves a script that has
# imported the public function by name. A release need not have them all.
HOOKS: dict[str, dict[str, Callable[[], Hook]]] = {
    "torch._dynamo.callback": {
        "CompilationCallbackHandler.run_start_callbacks": StartHook,
        "CompilationCallbackHandler.run_end_callbacks": EndHook,
    },
    "torch._dynamo.convert_frame": {
        "get_and_maybe_log_recompilation_reasons": ReasonHook,
        "get_and_maybe_log_recompilation_reason": ReasonHook,
        "exceeds_recompile_limit": LimitHook,
        "exceeds_cache_size_limit": LimitHook,
    },
    "torch.distributed.checkpoint.state_dict_saver": {"_save_state_dict": CheckpointHook},
    "safetensors.torch": {"serialize_file": CheckpointHook},
    "transformers.modeling_utils": {"PreTrainedModel.save_pretrained": CheckpointHook},
    "transformers.trainer": {
        "Trainer._save_checkpoint": CheckpointHook,
        "Trainer.save_model": CheckpointHook,
    },
    "accelerate.accelerator": {
        "Accelerator.save_state": CheckpointHook,
        "Accelerator.save_model": CheckpointHook,
    },
    "lightning.pytorch.trainer.trainer": {"Trainer.save_checkpoint": CheckpointHook},
    "pytorch_lightning.trainer.trainer": {"Trainer.save_checkpoint": CheckpointHook},
    "lightning.fabric.fabric": {"Fabric.save": CheckpointHook},
    "deepspeed.runtime.engine": {
        "DeepSpeedEngine._take_model_step": DeepSpeedUpdateHook,
        "DeepSpeedEngine.save_checkpoint": CheckpointHook,
    },
}


def install(make_wrapper: Callable[[Any, Hook], Any]) -> Callable[[], None]:
    """Call the result now and then: a module that itself imported torch ends its import unseen."""
    pending = {(module, path): hook for module in HOOKS for path, hook in HOOKS[module].items()}

    def install_imported() -> None:
        for (module, path), hook in list(pending.items()):
            *classes, name = path.split(".")
            owner: Any = sys.modules.get(module)
            for each in classes:
                owner = owner and vars(owner).get(each)
            if owner and name in vars(owner) and pending.pop((module, path), None):
                try:
                    patches.put((owner,), name, hook(), make_wrapper)
                except Exception as error:
                    faults.report(f"calls of {path}", error)

    imports.watcher.awaited.update(dict.fromkeys(HOOKS, install_imported))
    install_imported()
    return install_imported
