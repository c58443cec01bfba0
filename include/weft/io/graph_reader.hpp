// Rebuilds a graph from JSON. Whatever can be derived, such as regions, slots and scratch, is derived and not read.
#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "weft/io/safetensors_file.hpp"
#include "weft/io/schema.hpp"

namespace weft::detail::io {

inline DType read_dtype(const JsonField& field) { return supported_dtype(field.text(), name_of); }

/// What a loaded graph points at.
struct GraphSupplies {
  std::map<std::string, AnyTensor> tables;
  std::list<std::string> texts;
  std::function<const OpInfo&(const std::string& name, Kind user)> find_op;
};

/// The result has yet to be verified.
class GraphReader {
 public:
  GraphReader(const JsonField& json, GraphSupplies& supplies)
      : json_(json), supplies_(supplies), nodes_(json["nodes"].list(most_nodes)) {}

  Graph run() && {
    for_each_node([&](const JsonField& node) {
      const bool has_scratch =
          node["kind"].text() == "routine" && supplies_.find_op(node["op"].text(), Kind::routine).has_scratch;
      ids_.push((position_ == 0 ? 0 : ids_[position_ - 1] + 1) + (has_scratch ? 1 : 0));
    });
    for (const JsonField& size : json_["sizes"].list(most_sizes))
      within("size " + std::to_string(sizes_.size()), [&] { sizes_.push_back(read_size(size)); });
    for_each_node([&](const JsonField& node) { add_node(node); });
    return std::move(graph_);
  }

 private:
  [[nodiscard]] int node_count() const { return static_cast<int>(nodes_.size()); }
  void for_each_node(const auto& visit) {
    for (position_ = 0; position_ < node_count(); ++position_)
      within("node " + std::to_string(position_), [&] { visit(nodes_[static_cast<std::size_t>(position_)]); });
  }
  [[nodiscard]] Size size(const JsonField& position) const {
    return sizes_[static_cast<std::size_t>(position.below(static_cast<int>(sizes_.size())))];
  }
  [[nodiscard]] Extents sizes(const JsonField& positions) const {
    Extents extents;
    for (const JsonField& position : positions.list(max_rank)) extents.push_back(size(position));
    return extents;
  }

  Size read_size(const JsonField& json) {
    Sizes& all = graph_.sizes;
    const SizeKind kind = meaning_of(size_kinds, json["kind"].text(), "kind");
    if (kind == SizeKind::constant) return all.constant(json["value"].integer());
    if (kind == SizeKind::input) return all.input();
    if (kind == SizeKind::measured) {
      const int node = json["node"].below(node_count());
      return all.measured(ids_[node], nodes_[static_cast<std::size_t>(node)]["kind"].text() != "parameter");
    }
    const std::vector<JsonField> operands = json["operands"].pair();
    const Size left = size(operands[0]);
    const Size right = size(operands[1]);
    if ((kind == SizeKind::divide || kind == SizeKind::remainder) && all.value_or(right, 0) <= 0)
      fail("its divisor must be a positive constant");
    return all.apply(kind, left, right);
  }

  static Bits read_number(DType dtype, const JsonField& json) {
    if (dtype == DType::boolean) return to_bits(json.flag());
    if (is_unsigned(dtype)) return json.natural();
    if (is_integer(dtype)) return to_bits(json.integer());
    return json->is_number() ? to_bits(json->get<double>()) : meaning_of(special_numbers, json.text(), "number");
  }

  int read_map(const JsonField& json) {
    IndexMap map{.step = sizes(json["steps"]), .start = sizes(json["start"])};
    for (const JsonField& axis : json["axes"].list(max_rank))
      map.axis.push_back(axis->is_null() ? none : axis.below(max_rank));
    return graph_.maps.push(map);
  }

  int read_check(const JsonField& json) {
    const std::vector<JsonField> shown = json["shown"].pair();
    return graph_.checks.push({size(json["left"]),
                               meaning_of(relations, json["relation"].text(), "relation"),
                               size(json["right"]),
                               supplies_.texts.emplace_back(json["operation"].text()).c_str(),
                               supplies_.texts.emplace_back(json["problem"].text()).c_str(),
                               {sizes(shown[0]), sizes(shown[1])}});
  }

  int read_table(const std::string& name, const Node& node) {
    const auto found = supplies_.tables.find(name);
    if (found == supplies_.tables.end()) fail("there is no table " + in_quotes(name));
    if (const ArrayRef x = ref_to(found->second); x.dtype != node.dtype || x.dims != graph_.sizes.known(node.shape))
      fail("it must have the type and the shape of the table " + in_quotes(name));
    return graph_.tables.push(found->second.data());
  }

  /// A file cannot give the second branch a condition of its own, so exactly one of a pair runs.
  Size opposite_condition() {
    const int last = graph_.nodes.size() - 1;
    if (last == none || graph_[last].kind != Kind::end ||
        nodes_[static_cast<std::size_t>(closed_)]["kind"].text() != "if")
      fail("an else must follow the end of an if");
    return graph_.sizes.subtract(Sizes::one, graph_[ids_[closed_]].attribute);
  }

  void add_node(const JsonField& json) {
    const std::string& kind = json["kind"].text();
    Node node{.kind = kind == "else" ? Kind::branch : meaning_of(node_kinds, kind, "kind")};
    if (kind == "else") {
      node.attribute = opposite_condition();
      node.bits = 1;
    } else {
      read_fields(json, node);
    }
    if (node.kind == Kind::end) {
      if (open_.empty()) fail("it ends no region");
      closed_ = open_.pop();
    }
    node.region = open_.empty() ? none : ids_[open_[open_.size() - 1]];
    if (node.kind == Kind::routine && node.op->has_scratch) add_scratch(node);
    graph_.nodes.push(node);
    if (opens_region(node) && open_.push(position_) == deepest_region)
      fail("it nests deeper than the limit of " + std::to_string(deepest_region));
    if (node.kind == Kind::parameter) ++graph_.parameters;
    if (node.kind == Kind::output) ++graph_.outputs;
  }

  void add_scratch(Node& routine) {
    const int last = routine.op->arity - 1;
    if (routine.arity() != last) fail("it has the wrong number of operands");
    Node scratch = routine.op->scratch(graph_, routine);
    scratch.region = routine.region;
    routine.operands[last] = graph_.nodes.push(scratch);
  }

  void read_fields(const JsonField& json, Node& node) {
    const auto set_op = [&](const std::string& name) {
      node.op = &supplies_.find_op(name, node.kind);
      node.op_id = node.op->id;
    };
    if (is_typed(node)) {
      node.dtype = read_dtype(json["dtype"]);
      node.shape = sizes(json["shape"]);
    }
    if (json->contains("operands"))
      for (int i = 0; const JsonField& operand : json["operands"].list(max_operands))
        node.operands[i++] = ids_[operand.below(position_)];
    if (has_map(node)) node.attribute = read_map(json["map"]);
    if (has_check(node)) node.attribute = read_check(json["check"]);
    switch (node.kind) {
      case Kind::part:
      case Kind::parameter: node.attribute = json["number"].below(node_count()); break;
      case Kind::output: node.bits = json["number"].natural(); break;
      case Kind::constant: node.bits = read_number(node.dtype, json["value"]); break;
      case Kind::table: node.attribute = read_table(json["tensor"].text(), node); break;
      case Kind::iota: node.attribute = json["axis"].below(max_rank); break;
      case Kind::size: node.attribute = size(json["size"]); break;
      case Kind::elementwise: set_op(json["op"].text()); break;
      case Kind::scatter: set_op("add"); [[fallthrough]];
      case Kind::gather: node.bits = json["axis"].natural(); break;
      case Kind::update:
        if (json["add"].flag()) set_op("add");
        break;
      case Kind::reduce:
        set_op(json["op"].text());
        node.bits = read_number(node.dtype, json["identity"]);
        node.attribute = 0;
        for (const JsonField& axis : json["axes"].list(max_rank)) node.attribute |= 1 << axis.below(max_rank);
        break;
      case Kind::dot: node.attribute = json->contains("skips") ? json["skips"].below(2) : none; break;
      case Kind::routine:
        set_op(json["op"].text());
        node.bits = json["setting"].natural();
        break;
      case Kind::loop:
        node.attribute = size(json["turns"]);
        node.bits = to_bits(json["conditional"].flag());
        break;
      case Kind::branch: node.attribute = size(json["condition"]); break;
      default: break;
    }
  }

  JsonField json_;
  GraphSupplies& supplies_;
  std::vector<JsonField> nodes_;
  std::vector<Size> sizes_;
  Graph graph_{.sizes = Sizes::make(), .nodes = {}, .maps = {}, .checks = {}, .tables = {}};
  Vector<int> ids_;  // in the graph, of each node of the file

  // Positions in the file.
  int position_ = 0;
  Vector<int> open_;
  int closed_ = none;  // the opener of the region that ended last
};

}  // namespace weft::detail::io
