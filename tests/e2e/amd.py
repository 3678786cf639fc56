"""AMD GPUs as the kernel shows them, in trees that a mount namespace puts in place of its own.

The files follow the kernel's documentation: gpu/amdgpu/thermal.rst, gpu/amdgpu/driver-misc.rst and
gpu/drm-usage-stats.rst. KFD's follow its source, as it has none.
"""

import os
import shutil
from pathlib import Path

MIB, GIB = 2**20, 2**30
KERNELS_OWN = 20 * MIB  # of VRAM

MOUNTS = """
mount --bind {root}/sys /sys
for name in null zero urandom tty; do
    touch {root}/dev/$name; mount --bind /dev/$name {root}/dev/$name
done
mount --rbind /dev/shm {root}/dev/shm
mount --rbind {root}/dev /dev
"""


def write(path, value):
    """At once, as the kernel's files change."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft{os.getpid()}")
    draft.write_text(f"{value}\n")
    draft.replace(path)


class Card:
    """A job makes its own with Card(number), and the test's machine has made the files."""

    def __init__(self, number, root=None, function=0):
        """With a function, it shares its slot with an earlier card, as under SR-IOV."""
        self.root = Path(root or os.environ["AMD_TREE"])
        self.number, self.bus = number, 0xC1 + number - function
        self.address = f"0000:{self.bus:02x}:00.{function}"
        self.serial = 0x0AB1_0000_0000_0000 + number
        self.uuid = f"GPU-{self.serial:016x}"
        self.directory = self.root / "sys/devices/pci0000:c0" / self.address
        self.render_node = self.root / f"dev/dri/renderD{128 + number}"

    def set(self, **files):
        """None removes a file. hwmon's are known by their digits, and power_ stands for power/."""
        for name, value in files.items():
            folder = f"hwmon/hwmon{self.number + 3}" if any(map(str.isdigit, name)) else ""
            path = self.directory / folder / name.replace("power_", "power/")
            path.unlink(missing_ok=True) if value is None else write(path, value)

    def gpu_id(self, partition=0):
        return 41000 + 10 * self.number + partition

    def add_to_memory(self, change, kind="vram"):
        path = self.directory / f"mem_info_{kind}_used"
        write(path, int(path.read_text()) + change)

    def hold(self, size, pid=None, partition=0, kind="vram"):
        """As a ROCm process, which has an entry for every GPU."""
        if pid is None:
            os.open("/dev/kfd", os.O_RDONLY)
        folder = self.root / f"sys/class/kfd/kfd/proc/{pid or os.getpid()}"
        for node in self.root.glob("sys/class/kfd/kfd/topology/nodes/*/gpu_id"):
            entry = folder / f"vram_{int(node.read_text())}"
            if not entry.exists() and entry.name != "vram_0":
                write(entry, 0)
        entry = folder / f"vram_{self.gpu_id(partition)}"
        change = size - int(entry.read_text())
        self.add_to_memory(min(change, 0), kind)
        write(entry, size)
        self.add_to_memory(max(change, 0), kind)

    def leave_the_bus(self):
        shutil.rmtree(self.directory)


class Tree:
    def __init__(self, machine, has_nvidia_library=False):
        self.root, self.cards, self.node_count = machine.directory / "amd", [], 0
        for folder in ("sys/bus/pci/drivers/amdgpu", "sys/bus/pci/devices", "dev/dri", "dev/shm"):
            (self.root / folder).mkdir(parents=True)
        (self.root / "sys/class/kfd/kfd/proc").mkdir(parents=True)
        for name in ("sys/bus/pci/drivers/amdgpu/bind", "dev/kfd"):
            (self.root / name).touch()
        (self.root / "dev/fd").symlink_to("/proc/self/fd")
        write(self.root / "sys/module/amdgpu/version", "6.12.12")
        self.add_node(0, cpu_cores_count=64, location_id=0, drm_render_minor=0)
        machine.env["AMD_TREE"] = str(self.root)
        machine.env["PYTHONPATH"] += f":{Path(__file__).parent}"
        for name in ("HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"):
            machine.env.pop(name, None)
        if not has_nvidia_library:
            del machine.env["LD_LIBRARY_PATH"]

    @property
    def mounts(self):
        return MOUNTS.format(root=self.root)

    def add_node(self, gpu_id, **properties):
        node = self.root / f"sys/class/kfd/kfd/topology/nodes/{self.node_count}"
        self.node_count += 1
        write(node / "gpu_id", gpu_id)
        write(node / "properties", "\n".join(f"{key} {value}" for key, value in properties.items()))

    def plug_in(self, address, vendor, kind=0x030000):
        directory = self.root / "sys/devices/pci0000:c0" / address
        write(directory / "vendor", f"0x{vendor:04x}")
        write(directory / "class", f"0x{kind:06x}")
        (self.root / "sys/bus/pci/devices" / address).symlink_to(directory)

    def add(self, partitions=1, has_serial=True, function=0, **files):
        card = Card(len(self.cards), self.root, function)
        self.cards.append(card)
        self.plug_in(card.address, 0x1002)
        (self.root / "sys/bus/pci/drivers/amdgpu" / card.address).symlink_to(card.directory)
        for name in (f"card{card.number}", card.render_node.name):
            (card.directory / "drm" / name).mkdir(parents=True)
        card.render_node.touch()
        usual = {
            "device": "0x740f",
            "revision": "0x02",
            "product_name": "Simulated Instinct 64GB",
            "mem_info_vram_total": 64 * GIB,
            "mem_info_vram_used": KERNELS_OWN,
            "mem_info_gtt_used": 10 * MIB,
            "gpu_busy_percent": 0,
            "mem_busy_percent": 0,
            "power_runtime_status": "active",
            "power_control": "on",
            "power1_average": 42_000_000,  # microwatts
            "power1_cap": 300_000_000,
            "temp1_input": 38_000,  # millidegrees: the edge, the hottest spot and the memory
            "temp2_input": 45_000,
            "temp3_input": 41_000,
            "freq1_input": 800_000_000,
            "freq2_input": 1_600_000_000,
        }
        card.set(**{**usual, **files})
        for partition in range(partitions):
            minor = 128 + card.number + 16 * partition
            (self.root / f"dev/dri/renderD{minor}").touch()
            self.add_node(
                card.gpu_id(partition),
                cpu_cores_count=0,
                vendor_id=0x1002,
                location_id=card.bus << 8 | function | partition,
                domain=0,
                drm_render_minor=minor,
                unique_id=card.serial if has_serial else 0,
            )
        return card


def fdinfo(card, client, vram, engine_time=0, key="drm-resident-vram"):
    """Of an open render node."""
    return (
        "pos:\t0\nflags:\t02100002\nmnt_id:\t26\nino:\t700\ndrm-driver:\tamdgpu\n"
        f"drm-client-id:\t{client}\ndrm-pdev:\t{card.address}\npasid:\t32770\n"
        f"drm-total-gtt:\t2 MiB\ndrm-resident-gtt:\t2 MiB\n{key}:\t{vram // 1024} KiB\n"
        f"drm-engine-gfx:\t{engine_time} ns"
    )
