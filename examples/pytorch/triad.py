"""The Rust kernel of src/lib.rs, as a function of PyTorch's tensors."""

import ctypes
from collections.abc import Callable
from ctypes import c_char_p, c_float, c_int, c_size_t, c_void_p

import torch

Triad = Callable[[torch.Tensor, torch.Tensor, float, torch.Tensor], None]


def load(library: str) -> Triad:
    """Gives `triad(a, b, scale, out)`, which queues `out = a + scale * b` on the current stream."""
    launch = ctypes.CDLL(library).launch_triad
    launch.argtypes = [c_int, c_void_p, c_void_p, c_void_p, c_float, c_void_p, c_size_t]
    launch.restype = c_char_p
    # What Triton calls too: torch.cuda.current_stream() makes an object each time.
    current_device, current_stream = torch._C._cuda_getDevice, torch._C._cuda_getCurrentRawStream
    float32 = torch.float32

    def triad(a: torch.Tensor, b: torch.Tensor, scale: float, out: torch.Tensor) -> None:
        device, length = current_device(), out.numel()
        if not (a.dtype is b.dtype is out.dtype is float32):
            raise TypeError("the tensors must be of float32")
        if not (a.get_device() == b.get_device() == out.get_device() == device):
            raise ValueError("the tensors must be on the current GPU")
        if not (a.numel() == b.numel() == length and a.is_contiguous() and b.is_contiguous() and out.is_contiguous()):
            raise ValueError("the tensors must be contiguous and of one length")
        if error := launch(device, current_stream(device), a.data_ptr(), b.data_ptr(), scale, out.data_ptr(), length):
            raise RuntimeError(error.decode())

    return triad
