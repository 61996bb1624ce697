// The one EXIF tag that changes what a photograph shows.
#pragma once

#include <string_view>

namespace darkfield {

// The orientation, from 1 to 8, in the TIFF structure that holds EXIF data. Absent or damaged data
// gives 1, upright, since the pixels are still good.
int exif_orientation(std::string_view tiff);

}  // namespace darkfield
