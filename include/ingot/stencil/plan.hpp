// How a grid is cut into overlapping tiles, and how many steps share a launch. It needs no GPU.
//
// A 64 x 64 tile of a rule with radius 1 loses a ring of cells in each step, so after 8 steps 48 x 48 are still right.
// A grid of 512 x 512 is then 121 tiles, and 1000 steps are 126 launches. Every grid has three axes here: planes, rows
// and columns. One of a lower rank has an extent of 1 on the first of them.
#pragma once

#include "../core/divider.hpp"
#include "../core/meta.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// `bench/steps.py` times the rules that these numbers are for.
struct step_tuning {
  int side = 16;             // A block has its square of threads, and twice as many in a sweep.
  int field_registers = 64;  // Of the 128 that a thread may have.
  int usual_halo = 8, most_halo = 16;
  int shared_bytes = 48 << 10;       // What every GPU gives a block unasked.
  int most_waste = 6;                // Cells in tiles for each one in the grid.
  index_t least_sweep = 1 << 22;     // On fewer cells, a sweep waits longer than plain launches take.
  int least_planes = 16, waves = 3;  // Of a sweep's blocks.
  int most_pointwise_steps = 1 << 20;
};

/// What a rule's types say.
struct rule_facts {
  int rank = 0, radius = 0;
  int registers = 0;     // That a cell's fields take.
  int traded_bytes = 0;  // Of those that neighbours read.
  int traded_rows = 0;   // The same, each times its radius.
};

/// A block of `down` x `across` threads, each of which holds `rows` x `columns` cells. At rank 1 each row of threads
/// has a tile of its own.
struct tile_shape {
  int rows = 0, columns = 0, down = 0, across = 0;
  int levels = 0;  // The steps of a sweep through the planes, or 0 for tiles that stay in one.
  int sets = 0;    // Of the shared memory through which threads trade rows. With two, a step has one barrier.

  INGOT_FN constexpr int threads() const { return down * across; }
  INGOT_FN constexpr int chunk() const { return smallest(columns, 4); }  // The cells of one access.
  INGOT_FN constexpr int width() const { return across * columns; }
  INGOT_FN constexpr int height(int rank) const { return rank == 1 ? 1 : down * rows; }
  constexpr int least_side(int rank) const { return rank == 1 ? width() : smallest(width(), height(rank)); }
};

/// The kernels of a rule, from the smallest tile to the largest. With none, each step is a statement.
struct tile_shapes {
  tile_shape all[3]{};
  int count = 0;
};

constexpr tile_shapes shapes_for(const rule_facts& rule, const step_tuning& tuning) {
  tile_shapes found;
  const int side = tuning.side;
  const auto add = [&](tile_shape shape) {
    const int rims = rule.rank == 1 ? 0 : 2 * rule.traded_rows * shape.columns * shape.threads();
    shape.sets = smallest(2, tuning.shared_bytes / largest(rims, 1));
    if (shape.sets > 0 && rule.radius <= smallest(shape.columns, rule.rank == 1 ? shape.columns : shape.rows))
      found.all[found.count++] = shape;
  };
  const int cells = tuning.field_registers / rule.registers;
  if (rule.radius == 0) {
    add({1, cells >= 16 ? 4 : 1, side / 2, 2 * side});
  } else if (rule.rank == 1) {
    if (cells >= 8) add({1, 4, side / 4, 2 * side});
    if (cells >= 16) add({1, cells / 8 * 4, side / 4, 2 * side});
  } else if (rule.rank == 3) {
    if (rule.radius == 1 && rule.registers == 1) add({2, 4, 2 * side, side, 3});
    if (rule.radius == 1 && rule.registers == 2) add({2, 2, side, 2 * side, 3});
  } else if (cells >= 8 && (rule.radius == 1 || (cells >= 16 && rule.traded_bytes < 16))) {
    // Wider rules on larger cells are bound by their arithmetic, which tiles would only repeat.
    const int rows = rule.radius == 1 ? smallest(cells / 4, 12) : cells >= 64 ? 8 : 4;
    add({2, 2, side, side});
    add({smallest(rows, 4), 4, side, side});
    if (rows >= 8) add({rows, 4, side / 2, 2 * side});
  }
  return found;
}

/// The steps of a launch on a large grid, for a rule with a radius.
constexpr int usual_depth(const rule_facts& rule, const step_tuning& tuning) {
  const tile_shapes shapes = shapes_for(rule, tuning);
  if (shapes.count == 0) return 1;
  const tile_shape& shape = shapes.all[shapes.count - 1];
  if (shape.levels != 0) return shape.levels;
  const int halo = rule.rank == 1 ? shape.width() / 16 : smallest(tuning.usual_halo, shape.least_side(rule.rank) / 8);
  return largest(1, halo / rule.radius);
}

/// Tiles that cover a grid.
struct tile_cover {
  int halo[3], kept[3];  // The cells that a tile loads on each side, and those between, which it stores.
  index_t count[3];

  index_t blocks(int rank, const tile_shape& shape) const {
    return rank == 1 ? divide_up(count[2], shape.down) : count[0] * count[1] * count[2];
  }
};

struct step_plan {
  const char* refusal = nullptr;  // Why each step is a statement instead.
  int shape = 0;
  int depth = 0;  // The most steps in a launch.
  index_t launches = 0;
  tile_cover cover{};
};

class step_planner {
 public:
  step_planner(const rule_facts& rule, const step_tuning& tuning, const index_t* extents, index_t multiprocessors)
      : rule_(rule), tuning_(tuning), extents_(extents), multiprocessors_(multiprocessors) {}

  step_plan plan(index_t steps) const {
    const tile_shapes shapes = shapes_for(rule_, tuning_);
    if (rule_.radius == 0) return settle(shapes, 0, tuning_.most_pointwise_steps, steps);
    const index_t cells = extents_[0] * extents_[1] * extents_[2];
    if (rule_.rank == 3) {
      if (cells < tuning_.least_sweep) return {"the grid is too small for a sweep through its planes"};
    } else {
      // A small grid takes the smallest tile and the greatest depth that give no multiprocessor a second block.
      for (int s = 0; s < shapes.count; ++s) {
        const tile_shape& shape = shapes.all[s];
        const auto enough = static_cast<int>(smallest<index_t>(divide_up(steps, 2), usual_depth(rule_, tuning_)));
        for (int depth = most_halo(shape) / rule_.radius; depth >= largest(enough, 1); --depth) {
          if (cover(shape, depth).blocks(rule_.rank, shape) <= multiprocessors_) return settle(shapes, s, depth, steps);
        }
      }
    }
    const int last = shapes.count - 1;
    const tile_shape& shape = shapes.all[last];
    const step_plan large = settle(shapes, last, usual_depth(rule_, tuning_), steps);
    const index_t tiled = large.cover.count[1] * shape.height(rule_.rank) * large.cover.count[2] * shape.width();
    if (tiled > tuning_.most_waste * extents_[1] * extents_[2]) return {"the grid is too thin for tiles"};
    return large;
  }

 private:
  int most_halo(const tile_shape& shape) const {
    const int most =
        rule_.rank == 1 ? shape.width() / 4 : smallest(tuning_.most_halo, shape.least_side(rule_.rank) / 3);
    return most / shape.chunk() * shape.chunk();
  }

  tile_cover cover(const tile_shape& shape, int depth) const {
    const int halo = (shape.levels != 0 ? shape.levels : depth) * rule_.radius;
    tile_cover made{{rule_.rank == 3 ? halo : 0, rule_.rank > 1 ? halo : 0,
                     static_cast<int>(divide_up(halo, shape.chunk())) * shape.chunk()},
                    {1, shape.height(rule_.rank), shape.width()},
                    {}};
    for (int a = 1; a < 3; ++a) {
      made.kept[a] -= 2 * made.halo[a];
      made.count[a] = divide_up(extents_[a], made.kept[a]);
    }
    if (shape.levels != 0) {
      const index_t parts = largest<index_t>(1, tuning_.waves * multiprocessors_ / (made.count[1] * made.count[2]));
      const index_t planes = largest<index_t>(divide_up(extents_[0], parts), tuning_.least_planes);
      made.kept[0] = static_cast<int>(smallest<index_t>(planes, 1 << 30));
    }
    made.count[0] = divide_up(extents_[0], made.kept[0]);
    return made;
  }

  /// With neighbours the launches are even in number, so that the last leaves the values where the first found them.
  step_plan settle(const tile_shapes& shapes, int s, int most, index_t steps) const {
    const index_t group = rule_.radius == 0 ? 1 : 2;
    const index_t launches = ((steps - 1) / (group * most) + 1) * group;
    const int depth = static_cast<int>((steps - 1) / launches + 1);
    return {nullptr, s, depth, launches, cover(shapes.all[s], depth)};
  }

  rule_facts rule_;
  step_tuning tuning_;
  const index_t* extents_;
  index_t multiprocessors_;
};

}  // namespace ingot::inline INGOT_ABI::detail
