// Hooks for sums, products and tables of 16-bit tensors.
#include "kernels/hvx/hooks/emitters.hpp"
#include "kernels/hvx/sixteen_bit.hpp"
#include "kernels/hvx/spline.hpp"

namespace rewrite::hvx {
namespace {

// The operands of qnn.add and its kin.
enum Operand : uint8_t { kA, kAScale, kB = 3, kBScale, kYScale = 6 };

template <typename Planner>
void emit_binary(Site& site, std::string_view kernel, const Planner& planner) {
  const std::optional<hvx_binary16_layer> layer =
      planner(site.quantization(kAScale, 16), site.quantization(kBScale, 16), site.quantization(kYScale, 16));
  if (!layer) throw Declined{"the scales lie too far apart"};
  const auto operand = [](char name, const hvx_operand16& value) {
    return fmt::format(".{} = {{.zero_point = {}, .flip = {}, .weight = {}}}", name, value.zero_point,
                       value.flip, value.weight);
  };
  site.use16("elementwise16");
  site.define("hvx_binary16_layer", "layer",
              {operand('a', layer->a), operand('b', layer->b),
               fmt::format(".bias = {}, .shift = {}, .flip = {}", layer->bias, layer->shift, layer->flip)});
  const std::string a = broadcast(site, kA);
  const std::string b = broadcast(site, kB);
  site.write("{}(&layer, {}, {}, {}, {});", kernel, a, b, site.output(), product(site.result_shape()));
}

}  // namespace

void emit_add16(Site& site) {
  emit_binary(site, "hvx_add16", [](const auto&... tensors) { return plan_add16(tensors..., 1); });
}

void emit_subtract16(Site& site) {
  emit_binary(site, "hvx_add16", [](const auto&... tensors) { return plan_add16(tensors..., -1); });
}

void emit_multiply16(Site& site) {
  emit_binary(site, "hvx_multiply16", plan_multiply16);
}

void emit_lut16(Site& site) {
  const int x_flip = site.flip(0, 16);
  const int y_flip = site.flip(1, 16);
  const Tensor& stored = site.literal(1);
  std::vector<int> table(1 << 16);
  if (stored.count() != std::ssize(table)) throw Declined{"the table does not have 65,536 entries"};
  const uint16_t* entries = stored.data<uint16_t>();
  for (int x = 0; x < std::ssize(table); ++x) table[x] = entries[x ^ x_flip] ^ y_flip;
  const std::optional<SplinePlan> plan = plan_spline(table);
  if (!plan) throw Declined{"no spline of 128 segments stays within one step of the table"};
  const hvx_spline& spline = plan->spline;
  site.use16("elementwise16");
  site.write("/* Off by one for {} of the 65,536 inputs. */", plan->misses);
  site.define("hvx_spline", "spline",
              {fmt::format(".coefficients = {}", site.constant(plan->coefficients)),
               fmt::format(".first = {}, .last = {}, .origin = {}", spline.first, spline.last, spline.origin),
               fmt::format(".segment_bits = {}, .segments = {}, .fraction_bits = {}", spline.segment_bits,
                           spline.segments, spline.fraction_bits),
               fmt::format(".x_flip = {}, .y_flip = {}", x_flip, y_flip)});
  site.write("hvx_spline16(&spline, {}, {}, {});", site.input(0), site.output(), product(site.shape(0)));
}

}  // namespace rewrite::hvx
