#include "engine/extract/costs.hpp"

#include "engine/semantics/interpreter.hpp"

namespace rewrite {
namespace {

constexpr double kNominalExtent = 64;
constexpr double kLargestExtent = 1e18;
constexpr double kFixedCost = 1000;
// Of its parts' cost: less than is left when a rule has taken some away, and more than one op that does it
// all.
constexpr double kIdiomShare = 1.0 / 3;

double nominal(const Extent& extent) {
  if (!extent.polynomial()) return extent.is_static() ? static_cast<double>(extent.number()) : kNominalExtent;
  double total = 0;
  for (const Monomial& monomial : *extent.polynomial()) {
    auto product = static_cast<double>(monomial.coefficient);
    for (size_t i = 0; i < monomial.symbols.size(); ++i) product *= kNominalExtent;
    total += product;
  }
  return std::max(total, 1.0);
}

Extent nominal_extent(const Extent& extent) {
  return static_cast<int64_t>(std::min(nominal(extent), kLargestExtent));
}

// A variable as a cost sees it, with a number for each symbol.
Value without_symbols(Draft& draft, const Value& value) {
  if (value.is(Value::Kind::kExtent)) return Value::of(nominal_extent(value.extent()));
  if (value.is(Value::Kind::kList)) {
    std::vector<Value> items;
    for (const Value& item : value.items()) items.push_back(without_symbols(draft, item));
    return Value::list(std::move(items));
  }
  if (!value.is(Value::Kind::kTerm)) return value;
  const Type type = draft.facts(value.id()).type;
  if (!type.has_rank() || type.count()) return value;
  std::vector<Extent> extents;
  std::ranges::transform(type.extents(), std::back_inserter(extents), nominal_extent);
  return Value::term(draft.input({Type::tensor(type.element(), std::move(extents))}));
}

// The number of elements, each weighed by `weight` of its type.
template <typename Weight>
double size_of(const Type& type, const Weight& weight) {
  double total = type.is_tensor() ? weight(type.element()) : 0;
  for (const Extent& extent : type.extents()) total *= nominal(extent);
  for (const Type& item : type.items()) total += size_of(item, weight);
  return total;
}

double bytes_of(const Type& type) {
  return size_of(type, [](Element element) { return bits_of(element) / 8.0; });
}

}  // namespace

Costs::Costs(const Workspace& workspace, const Target& target, Restriction restriction)
    : workspace_(workspace),
      target_(target),
      literals_(target.verdict(workspace.context().builtin(Builtin::kConstant))),
      idioms_(workspace),
      draft_(workspace.context(), &workspace) {
  absl::flat_hash_map<const Op*, Placement> by_op;
  for (HeadId head = 0; head < workspace.graph().head_count(); ++head) {
    const Op* op = workspace.graph().head(head).op;
    const auto [entry, is_added] = by_op.try_emplace(op);
    if (is_added) entry->second = place(*op, target.verdict(*op), restriction);
    placements_.push_back(entry->second);
  }
  for (const auto& [node, ruling] : find_rulings(workspace, target, restriction.host_only)) {
    const Op& op = *workspace.graph().head_of(node).op;
    ruled_[node] = {ruling, ruling.rejects() ? Placement() : place(op, ruling.verdict, restriction)};
  }
}

uint32_t Costs::device(Id node) const {
  const uint32_t own = placement(node).device;
  const Idioms::Spelling* spelling = own == kRejected ? nullptr : idioms_.of(node);
  return spelling ? device_of_parts(*spelling) : own;
}

uint32_t Costs::device_of_parts(const Idioms::Spelling& spelling) const {
  if (spelling.parts.empty()) return kRejected;
  const uint32_t first = placement(spelling.parts.front()).device;
  const auto is_there = [&](Id part) { return placement(part).device == first; };
  return std::ranges::all_of(spelling.parts, is_there) ? first : kRejected;
}

const Ruling* Costs::ruling(Id node) const {
  const auto found = ruled_.find(node);
  return found == ruled_.end() ? nullptr : &found->second.first;
}

const Costs::Placement& Costs::placement(Id node) const {
  const auto found = ruled_.empty() ? ruled_.end() : ruled_.find(node);
  return found == ruled_.end() ? placements_[workspace_.graph().node(node).head] : found->second.second;
}

Costs::Placement Costs::place(const Op& op, const Target::Verdict* verdict, Restriction restriction) {
  if (op.builtin == Builtin::kInput) return {0};
  if (op.builtin == Builtin::kAbsent || op.builtin == Builtin::kProject) return {kAnywhere};
  if (!verdict || !verdict->accepted || op.builtin == Builtin::kConstant) return {};
  if ((restriction.external_only && !op.external) || (restriction.host_only && !verdict->device.empty())) {
    return {};
  }
  const auto device = static_cast<uint32_t>(std::ranges::find(devices_, verdict->device) - devices_.begin());
  if (device == devices_.size()) devices_.push_back(verdict->device);
  return {device, verdict};
}

double Costs::general(Id node) {
  return price(node, placements_[workspace_.graph().node(node).head].verdict);
}

double Costs::price(Id node, const Target::Verdict* verdict) {
  const EGraph& graph = workspace_.graph();
  if (!verdict) return 0;
  draft_.truncate(0);
  const Value declared = draft_.work(graph.head_of(node), graph.operands(node), graph.find(node));
  if (const Idioms::Spelling* spelling = idioms_.of(node)) {
    double total = 0;
    for (const Id part : spelling->parts) total += this->node(part);
    return total * (declared.is_number() ? std::max(declared.real(), 0.0) : kIdiomShare);
  }
  const double work = declared.is_number() ? declared.real()
                      : declared.is(Value::Kind::kExtent)
                          ? nominal(declared.extent())
                          : size_of(workspace_.facts(node).type, [](Element) { return 1.0; });
  if (verdict->cost.expression.absent()) return evaluate(target_.cost, work, node, kFixedCost + work);
  if (!verdict->condition) return evaluate(verdict->cost, work, node, 0);
  double cost = 0;
  fits(workspace_, *verdict, node, [&](Interpreter& interpreter) {
    for (uint32_t slot = 0; slot < verdict->cost.work_slot; ++slot) {
      interpreter[slot] = without_symbols(interpreter.draft(), interpreter[slot]);
    }
    cost = evaluate(interpreter, verdict->cost, work, node);
  });
  return cost;
}

double Costs::literal(Id id) {
  return literals_ ? evaluate(literals_->cost, 0, id, 0) : 0;
}

double Costs::crossing(Id id) {
  return evaluate(target_.crossing, 0, id, kFixedCost + bytes_of(workspace_.facts(id).type));
}

double Costs::evaluate(const Target::Cost& cost, double work, Id id, double fallback) {
  if (cost.expression.absent()) return fallback;
  const auto [known, is_new] = evaluated_.try_emplace({&cost, work, bytes_of(workspace_.facts(id).type)});
  if (!is_new) return known->second;
  draft_.truncate(0);
  Interpreter interpreter(draft_, cost.frame_size);
  return known->second = evaluate(interpreter, cost, work, id);
}

double Costs::evaluate(Interpreter& interpreter, const Target::Cost& cost, double work, Id id) const {
  interpreter[cost.work_slot] = Value::real(work);
  interpreter[cost.work_slot + 1] = Value::real(bytes_of(workspace_.facts(id).type));
  const Value value = interpreter.evaluate(cost.expression);
  if (value.is(Value::Kind::kExtent)) return nominal(value.extent());
  if (!value.is_number() || !(value.real() >= 0)) {
    throw SourceError(cost.expression.span,
                      fmt::format("a cost is a number from 0 up, but this is {}", value.text()),
                      value.is(Value::Kind::kUnknown) ? "guard the pattern with `when known(...)`" : "");
  }
  return value.real();
}

}  // namespace rewrite
