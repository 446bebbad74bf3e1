#pragma once

#include "data/image.hpp"

/// torchvision's functions of the same names, for grey or RGB values from 0 to 1.
namespace trainer::data {

void adjust_brightness(Image& image, float factor);
void adjust_contrast(Image& image, float factor);
void adjust_saturation(Image& image, float factor);
void adjust_hue(Image& image, float turns);
void adjust_sharpness(Image& image, float factor);
/// It keeps the number of channels.
void make_grey(Image& image);
void posterize(Image& image, int bits);
void solarize(Image& image, float threshold);
void autocontrast(Image& image);
void equalize(Image& image);

}  // namespace trainer::data
