"""`python -m rollcall_worker.gpus` prints the GPUs that PyTorch sees, for programs that do without torch."""

import json

import torch


def _describe(index: int) -> dict[str, object]:
    properties = torch.cuda.get_device_properties(index)
    with torch.cuda.device(index):
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    return {"name": properties.name, "memory_bytes": properties.total_memory, "has_bfloat16": has_bfloat16}


if __name__ == "__main__":
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    print(json.dumps([_describe(index) for index in range(count)]))
