#pragma once

/// Marks arithmetic that a GPU runs too.
#ifdef __CUDACC__
#define PORTABLE __host__ __device__
#else
#define PORTABLE
#endif
