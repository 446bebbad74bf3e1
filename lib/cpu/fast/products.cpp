#include "cpu/fast/products.hpp"

#include <algorithm>
#include <cmath>

#include "cpu/fast/partial_sums.hpp"
#include "cpu/fast/tile.hpp"
#include "cpu/parallel.hpp"
#include "cpu/tasks.hpp"

namespace trainer::cpu {
namespace {

/// The cost model: this many vector multiplications take as long as reading one element in a plain loop.
constexpr int64_t products_per_element = 4;

int64_t row_cost(const Product& product, int64_t columns) {
  constexpr int64_t store_cost = 8;
  return ceil_div(columns, simd::kernels()->lanes) * (product.depth() + store_cost);
}

/// Packing b costs as much as multiplying this many rows by it.
constexpr int64_t packing_rows = 12;

int64_t block_cost(const Product& product, int64_t columns) {
  return (product.rows() + packing_rows) * row_cost(product, columns);
}

int64_t total_cost(const Products& products) {
  int64_t cost = 0;
  for (const Product& product : products.list) cost += block_cost(product, product.columns());
  return cost;
}

/// Chooses the width of a block of columns. It is a trade-off: threads that split the rows each pack all of
/// b, and threads that split the columns each read all of a.
int64_t column_step(const Product& product, int64_t threads) {
  // A transposed a means that c is a weight gradient. Prefer to split its rows, because the optimizer divides
  // it among the threads in the same way.
  const int64_t row_preference = product.a.rows.is_contiguous() ? 8 : 1;
  const int64_t blocks = std::min(threads, 2 * product.columns() / (row_preference * product.rows()) + 1);
  return round_up(ceil_div(product.columns(), blocks), simd::kernels()->panel_width);
}

/// Adds a tile as tasks of decreasing size, so that a thread that finishes early can steal the last ones.
void add_in_parts(const Product& product, Tile tile, int thread, Tasks<Tile>& tasks) {
  // For smaller tiles, packing b or reading a again would cost more than letting a thread wait.
  constexpr int64_t least_rows = 480;
  const int64_t least_columns = needs_strips(product) ? least_rows : 64;
  constexpr int most_cuts = 4;
  for (int cut = 0; cut < most_cuts && tasks.threads() > 1; ++cut) {
    const bool by_rows = tile.rows.count * least_columns > tile.columns.count * least_rows;
    const auto side = by_rows ? &Tile::rows : &Tile::columns;
    const Range whole = tile.*side;
    const int64_t half =
        round_up(whole.count / 2, by_rows ? TileMemory::max_rows : simd::kernels()->panel_width);
    if (whole.count < (by_rows ? least_rows : least_columns) || half >= whole.count) break;
    (tile.*side).count = half;
    tasks.add(thread, tile);
    tile.*side = {whole.first + half, whole.count - half};
  }
  tasks.add(thread, tile);
}

/// Puts the blocks of all products in one sequence, and cuts it into a part of equal cost for each thread.
Tasks<Tile> partition_results(const Products& products, int parts) {
  const int64_t total = total_cost(products);
  Tasks<Tile> by_thread(parts);
  int64_t before = 0;
  for (size_t index = 0; index < products.list.size(); ++index) {
    const Product& product = products.list[index];
    const int64_t own_cost = block_cost(product, product.columns());
    const int64_t step = column_step(product, ceil_div(own_cost * parts, total));
    for (int64_t column = 0; column < product.columns(); column += step) {
      const Range columns{column, std::min(step, product.columns() - column)};
      const int64_t cost = block_cost(product, columns.count);
      const auto first_row_of = [&](int part) {
        const int64_t within = std::clamp<int64_t>(total * part / parts - before, 0, cost);
        const int64_t row = std::llround(static_cast<double>(within) / static_cast<double>(cost) *
                                         static_cast<double>(product.rows()));
        // A very few rows are not worth packing b again, so such a cut moves to the edge of the block.
        if (2 * std::min(row, product.rows() - row) >= packing_rows) return row;
        return 2 * within < cost ? 0 : product.rows();
      };
      for (int part = 0; part < parts; ++part) {
        const Range rows{first_row_of(part), first_row_of(part + 1) - first_row_of(part)};
        if (rows.count > 0)
          add_in_parts(product, {index, rows, {0, product.depth()}, columns}, part, by_thread);
      }
      before += cost;
    }
  }
  return by_thread;
}

std::vector<std::vector<Tile>> partition_depth(const Products& products, int parts) {
  std::vector<std::vector<Tile>> by_thread(parts);
  for (size_t index = 0; index < products.list.size(); ++index) {
    const Product& product = products.list[index];
    for (int part = 0; part < parts; ++part) {
      const Range depth = nth_part(product.depth(), part, parts);
      if (product.rows() > 0 && depth.count > 0)
        by_thread[part].push_back({index, {0, product.rows()}, depth, {0, product.columns()}});
    }
  }
  return by_thread;
}

int parts_for(const Products& products) { return part_count(total_cost(products) / products_per_element, 1); }

Factors factors_of(const Products& products) {
  return {products.a.as(), products.b.as(), products.bias ? products.bias->as() : nullptr};
}

}  // namespace

Kernel split_by_result(Products products, LoweringContext& context) {
  const Tasks<Tile> tiles = partition_results(products, parts_for(products));
  return [products = std::move(products), tiles,
          scratch = context.scratch(tiles.threads() * sizeof(TileMemory))] {
    tiles.run([&, factors = factors_of(products)](int thread, const Tile& tile) {
      multiply(products.list[tile.product], tile, factors, products.c.as(), false,
               scratch.as<TileMemory>()[thread]);
    });
  };
}

Kernel split_by_depth(Products products, LoweringContext& context) {
  const int parts = parts_for(products);
  auto by_thread = partition_depth(products, parts);
  const PartialSums sums(context, products.c, parts);
  return [products = std::move(products), by_thread = std::move(by_thread), sums,
          scratch = context.scratch(parts * sizeof(TileMemory))] {
    sums.add_up([&, factors = factors_of(products)](int part, float* own) {
      for (const Tile& tile : by_thread[part])
        multiply(products.list[tile.product], tile, factors, own, true, scratch.as<TileMemory>()[part]);
    });
  };
}

bool prefers_split_by_depth(const Operand& c, const Operand& a, const Operand& b) {
  return 2 * c.type.elements() * thread_count() < std::min(a.type.elements(), b.type.elements());
}

}  // namespace trainer::cpu
