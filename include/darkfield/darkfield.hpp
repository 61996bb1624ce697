// Darkfield's C++20 interface: RAII wrappers with exceptions over the C one, which darkfield.h
// documents. It is all inline, so a program depends on the C symbols alone.
#pragma once

#include "darkfield/compute.hpp"
#include "darkfield/jobs.hpp"
#include "darkfield/layer.hpp"
#include "darkfield/pb.hpp"
