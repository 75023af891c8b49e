"""The cost of TotalSegmentator's fast mode on a DICOM folder, with random weights.

It reads, resamples to 3 mm, and runs nnU-Net's plain U-Net over tiles. The tile size is assumed.
"""

import itertools
import math
import sys

import numpy as np
import SimpleITK as sitk
import torch
from dynamic_network_architectures.architectures.unet import PlainConvUNet

TILE = (112, 112, 128)
STEP = 0.8
CLASSES = 118


def tile_starts(size, tile):
    count = math.ceil((size - tile) / (tile * STEP)) + 1
    return np.linspace(0, size - tile, count).round().astype(int)


@torch.inference_mode()
def segment(folder):
    image = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(folder))
    size = np.round(np.multiply(image.GetSize(), image.GetSpacing()) / 3).astype(int)
    geometry = image.GetOrigin(), (3, 3, 3), image.GetDirection()
    coarse = sitk.Resample(image, size.tolist(), sitk.Transform(), sitk.sitkLinear, *geometry)
    scan = sitk.GetArrayFromImage(coarse).astype(np.float32) / 1000
    scan = torch.from_numpy(
        np.pad(scan, [(0, max(t - s, 0)) for s, t in zip(scan.shape, TILE, strict=True)])
    )
    network = PlainConvUNet(
        1,
        5,
        (32, 64, 128, 256, 320),
        torch.nn.Conv3d,
        3,
        (1, 2, 2, 2, 2),
        2,
        CLASSES,
        2,
        conv_bias=True,
        norm_op=torch.nn.InstanceNorm3d,
        norm_op_kwargs={"affine": True},
        nonlin=torch.nn.LeakyReLU,
        nonlin_kwargs={"inplace": True},
    ).eval()
    logits = torch.zeros((CLASSES, *scan.shape), dtype=torch.half)
    corners = list(itertools.product(*map(tile_starts, scan.shape, TILE)))
    for corner in corners:
        tile = tuple(slice(start, start + side) for start, side in zip(corner, TILE, strict=True))
        logits[:, *tile] += network(scan[tile][None, None])[0]
    print(f"{len(corners)} tiles")
    return logits.max(0).indices


if __name__ == "__main__":
    segment(sys.argv[1])
