"""A linear layer that suits decoding on a CPU."""

import torch
from torch import Tensor, nn

# For this many rows, MKL is up to twice as fast with the weight as the left operand.
_FEW_ROWS = range(5, 129)


class _FewRowsLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:  # noqa: A002
        rows = input.numel() // self.in_features
        if rows not in _FEW_ROWS or torch.is_grad_enabled():
            return super().forward(input)
        output = (self.weight @ input.reshape(rows, -1).T).T.contiguous().view(*input.shape[:-1], -1)
        return output if self.bias is None else output + self.bias


def speed_up_cpu_decoding(network: nn.Module) -> None:
    for module in network.modules():
        if type(module) is nn.Linear:
            module.__class__ = _FewRowsLinear
