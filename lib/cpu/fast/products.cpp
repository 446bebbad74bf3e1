#include "cpu/fast/products.hpp"

#include <algorithm>

#include "cpu/fast/piece.hpp"
#include "cpu/parallel.hpp"

namespace trainer::cpu {
namespace {

/// Multiplying this many vectors takes as long as reading one element does in a plain loop.
constexpr int64_t products_per_element = 4;

int64_t row_cost(const Product& product, int64_t columns) {
  constexpr int64_t store_cost = 8;
  return ceil_div(columns, simd::kernels()->lanes) * (product.depth() + store_cost);
}

/// Packing b costs as much as multiplying this many rows by it.
constexpr int64_t packing_rows = 12;

int64_t total_cost(const Products& products) {
  int64_t cost = 0;
  for (const Product& product : products.list)
    cost += (product.rows() + packing_rows) * row_cost(product, product.columns());
  return cost;
}

/// Threads that split the rows each pack all of b, and those that split the columns each read all of a.
int64_t column_step(const Product& product, int64_t threads, bool by_column) {
  if (by_column) return product.columns();
  int64_t blocks = ceil_div(product.columns(), widest_block(product));
  const int64_t wanted = std::min(threads, 2 * product.columns() / product.rows() + 1);
  if (wanted > 1) blocks = round_up(blocks, wanted);
  return round_up(ceil_div(product.columns(), blocks), simd::kernels()->panel_width);
}

/// Lays all blocks end to end, and cuts that line into shares of equal cost.
std::vector<std::vector<Piece>> share_results(const Products& products, int parts) {
  const int64_t total = total_cost(products);
  std::vector<std::vector<Piece>> shares(parts);
  int64_t before = 0;
  for (size_t index = 0; index < products.list.size(); ++index) {
    const Product& product = products.list[index];
    const int64_t own_cost = (product.rows() + packing_rows) * row_cost(product, product.columns());
    const int64_t step = column_step(product, ceil_div(own_cost * parts, total), products.by_column);
    for (int64_t column = 0; column < product.columns(); column += step) {
      const Range columns{column, std::min(step, product.columns() - column)};
      const int64_t cost = (product.rows() + packing_rows) * row_cost(product, columns.count);
      const auto first_row_of = [&](int part) {
        const int64_t within = std::clamp<int64_t>(total * part / parts - before, 0, cost);
        const int64_t row = std::llround(static_cast<double>(within) / static_cast<double>(cost) *
                                         static_cast<double>(product.rows()));
        // A sliver is not worth packing b again.
        if (2 * std::min(row, product.rows() - row) >= packing_rows) return row;
        return 2 * within < cost ? 0 : product.rows();
      };
      for (int part = 0; part < parts; ++part) {
        const Range rows{first_row_of(part), first_row_of(part + 1) - first_row_of(part)};
        if (rows.count > 0) shares[part].push_back({index, rows, {0, product.depth()}, columns});
      }
      before += cost;
    }
  }
  return shares;
}

std::vector<std::vector<Piece>> share_depth(const Products& products, int parts) {
  std::vector<std::vector<Piece>> shares(parts);
  for (size_t index = 0; index < products.list.size(); ++index) {
    const Product& product = products.list[index];
    if (product.rows() == 0) continue;
    const int64_t step = column_step(product, 1, products.by_column);
    for (int part = 0; part < parts; ++part) {
      const Range depth = share_of(product.depth(), part, parts);
      for (int64_t column = 0; column < product.columns() && depth.count > 0; column += step) {
        shares[part].push_back(
            {index, {0, product.rows()}, depth, {column, std::min(step, product.columns() - column)}});
      }
    }
  }
  return shares;
}

int parts_for(const Products& products) { return part_count(total_cost(products) / products_per_element, 1); }

Factors factors_of(const Products& products) {
  return {products.a.as(), products.b.as(), products.bias ? products.bias->as() : nullptr,
          products.by_column};
}

}  // namespace

Kernel split_by_result(Products products, Site& site) {
  const int parts = parts_for(products);
  auto shares = share_results(products, parts);
  return [products = std::move(products), shares = std::move(shares), parts,
          scratch = site.scratch(parts * sizeof(PieceMemory))] {
    on_each_thread(parts, [&, factors = factors_of(products), c = products.c.as(),
                           memory = scratch.as<PieceMemory>()](int part) {
      for (const Piece& piece : shares[part])
        multiply(products.list[piece.product], piece, factors, c, false, memory[part]);
    });
  };
}

Kernel split_by_depth(Products products, Site& site) {
  const int parts = parts_for(products);
  auto shares = share_depth(products, parts);
  const int64_t size = products.c.type.elements();
  const auto stride = static_cast<int64_t>(graph::aligned(size * sizeof(float)) / sizeof(float));
  return [products = std::move(products), shares = std::move(shares), parts, size, stride,
          scratch = site.scratch(parts * sizeof(PieceMemory)),
          copies = site.scratch((parts - 1) * stride * sizeof(float))] {
    float* const c = products.c.as();
    float* const others = copies.as();
    on_each_thread(parts, [&, factors = factors_of(products), memory = scratch.as<PieceMemory>()](int part) {
      float* const own = part == 0 ? c : others + (part - 1) * stride;
      std::fill_n(own, size, 0.0F);
      for (const Piece& piece : shares[part])
        multiply(products.list[piece.product], piece, factors, own, true, memory[part]);
    });
    for_each_part(size, part_count(size, parts - 1), [=](int /*part*/, int64_t begin, int64_t end) {
      for (int other = 0; other < parts - 1; ++other)
        for_each_lane(end - begin, [&](int64_t i) { c[begin + i] += others[other * stride + begin + i]; });
    });
  };
}

bool prefers_split_by_depth(const Operand& c, const Operand& a, const Operand& b) {
  return 2 * thread_count() * c.type.elements() < std::min(a.type.elements(), b.type.elements());
}

}  // namespace trainer::cpu
