//! What a unit does before `main`, and what its functions touch. Both follow from who mentions whom.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{Module, names};
use crate::model::{Definition, Linkage, SourceFacts, SymbolKind};

/// How many of the names that a function needs are kept.
const MOST_NEEDS: usize = 6;

/// The code that a unit runs before `main`. What only concerns the compiler's libraries is left out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StartUp {
    /// What it is there for: the functions that are marked as constructors, and the variables that
    /// nothing else in the unit uses. Where no variable is left, the compiler's own function stands in.
    pub subjects: Vec<String>,
    /// Whether the source marks a function as a constructor.
    pub is_explicit: bool,
    /// Whether it sets up a variable that the unit's other code uses.
    pub serves_own_code: bool,
    /// Whether it takes the address of one of the unit's functions or vtables.
    pub hands_over_code: bool,
    /// Whether the unit has a strong definition, for which a link could take it.
    pub offers_names: bool,
    /// The names that it needs, and the variables that it shares with other units. Sorted.
    pub reaches: Vec<String>,
    /// The unit's strong definitions that it calls or mentions, as it does a destructor.
    pub runs: Vec<String>,
}

impl StartUp {
    pub fn mentions(&self, raw: &str) -> bool {
        let mut names = self.subjects.iter().chain(&self.reaches).chain(&self.runs);
        names.any(|name| name == raw)
    }
}

/// What the use of a definition leads to within its unit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Effects {
    /// Whether it is a variable that can change, or a function that comes to one.
    pub has_state: bool,
    /// Some of the names that it needs from other units.
    pub needs: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum NodeKind {
    #[default]
    Undefined,
    Function,
    Constant,
    Variable,
}

#[derive(Default)]
pub(super) struct Node {
    name: String,
    pub kind: NodeKind,
    pub runs_at_start: bool,
    pub calls: Vec<usize>,
    /// What it refers to in any other way.
    pub mentions: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Graph {
    pub nodes: Vec<Node>,
    places: HashMap<String, usize>,
}

/// Has the source's account replace that of the output, which an optimiser has thinned out.
pub fn note_from_source(outline: &SourceFacts, module: &mut Module) {
    let mut graph = Graph::default();
    for (raw, declared) in &outline.symbols {
        let place = graph.place_of(raw);
        graph.nodes[place].runs_at_start = declared.runs_at_start;
        graph.nodes[place].kind = match (declared.definition, declared.kind) {
            (Definition::None | Definition::InlineOnly, _) => NodeKind::Undefined,
            (_, SymbolKind::Variable) if declared.storage.mutable == Some(false) => {
                NodeKind::Constant
            }
            (_, SymbolKind::Variable) => NodeKind::Variable,
            _ => NodeKind::Function,
        };
        for used in declared.uses.iter().filter(|used| !used.user.is_empty()) {
            let user = graph.place_of(&used.user);
            if used.call {
                graph.nodes[user].calls.push(place);
            } else {
                graph.nodes[user].mentions.push(place);
            }
        }
        if let Some(body) = &declared.alias_of {
            let body = graph.place_of(body);
            graph.nodes[place].calls.push(body);
        }
    }
    graph.note_start_up(module);
    graph.note_effects(module);
}

impl Node {
    fn is_data(&self) -> bool {
        matches!(self.kind, NodeKind::Constant | NodeKind::Variable)
    }

    fn is_the_users(&self) -> bool {
        !names::is_of_the_implementation(&self.name) && !names::is_allocator(&self.name)
    }

    /// Sanitizers, profilers and GPU runtimes add constructors of their own.
    fn is_users_constructor(&self) -> bool {
        let is_made_up = ["__", "_sub_", "_ZL24__sti_"]
            .iter()
            .any(|start| self.name.starts_with(start));
        self.runs_at_start
            && !is_made_up
            && !names::is_initialiser(&self.name)
            && !self.name.contains('.')
            && self.name != names::RUNTIME_CONSTRUCTOR
    }

    fn is_own_code(&self) -> bool {
        let name = &self.name;
        if let Some(class) = name.strip_prefix("_ZTV") {
            return self.is_data() && !names::is_standard(&format!("_Z{class}"));
        }
        // Every variable's destructor is handed to the C library.
        self.kind == NodeKind::Function
            && self.is_the_users()
            && !names::is_initialiser(name)
            && !names::last_part(&names::source_name(name)).starts_with('~')
    }
}

impl Graph {
    pub fn place_of(&mut self, name: &str) -> usize {
        if let Some(&place) = self.places.get(name) {
            return place;
        }
        self.places.insert(name.into(), self.nodes.len());
        self.nodes.push(Node {
            name: name.into(),
            ..Node::default()
        });
        self.nodes.len() - 1
    }

    pub fn note_start_up(&self, module: &mut Module) {
        module.summary.start_up = self.start_up(module);
    }

    fn start_up(&self, module: &Module) -> Option<StartUp> {
        let is_root = |node: &Node| {
            node.is_users_constructor() || (node.runs_at_start && names::is_initialiser(&node.name))
        };
        let mut roots: Vec<usize> = (0..self.nodes.len()).collect();
        roots.retain(|place| is_root(&self.nodes[*place]));
        let running = self.called_from(&roots);
        let mentioned = self.mentioned_by(running.iter().copied());
        let reaches = self.reaches(module, &running, &mentioned);
        let hands_over_code = self.hands_over_code(&running, &mentioned);

        let constructors = roots.iter().map(|place| &self.nodes[*place]);
        let constructors = constructors.filter(|node| node.is_users_constructor());
        let mut subjects: Vec<String> = constructors.map(|node| node.name.clone()).collect();
        let is_explicit = !subjects.is_empty();
        let (used, idle) = self.variables_set_up(module, &running);
        subjects.extend(idle);
        if subjects.is_empty() && used.is_empty() {
            subjects.push(self.nodes[*roots.first()?].name.clone());
        }
        let mut start_up = StartUp {
            subjects,
            is_explicit,
            serves_own_code: !used.is_empty(),
            hands_over_code,
            offers_names: module
                .symbols
                .values()
                .any(|it| it.linkage == Linkage::External),
            reaches,
            runs: self.strong_names(module, &(&running | &mentioned)),
        };
        // Each unit constructs an inline variable, and that alone puts nothing into it.
        if !hands_over_code {
            start_up.reaches.retain(|raw| !self.is_guarded_global(raw));
        }
        let is_noticed = match &start_up.subjects[..] {
            [] => false,
            [only] if names::is_initialiser(only) => !start_up.reaches.is_empty(),
            _ => true,
        };
        is_noticed.then_some(start_up)
    }

    fn strong_names(&self, module: &Module, places: &BTreeSet<usize>) -> Vec<String> {
        let names = places.iter().map(|place| &self.nodes[*place].name);
        let is_strong = |raw: &&String| {
            let symbol = module.symbols.get(*raw);
            symbol.is_some_and(|symbol| symbol.linkage == Linkage::External)
        };
        names.filter(is_strong).cloned().collect()
    }

    fn called_from(&self, roots: &[usize]) -> BTreeSet<usize> {
        let mut seen = BTreeSet::from_iter(roots.iter().copied());
        let mut pending = roots.to_vec();
        while let Some(place) = pending.pop() {
            let callees = self.nodes[place].calls.iter().copied();
            pending.extend(callees.filter(|callee| seen.insert(*callee)));
        }
        seen
    }

    fn mentioned_by(&self, users: impl Iterator<Item = usize>) -> BTreeSet<usize> {
        let mentions = users.flat_map(|user| &self.nodes[user].mentions);
        mentions.copied().collect()
    }

    fn reaches(
        &self,
        module: &Module,
        running: &BTreeSet<usize>,
        mentioned: &BTreeSet<usize>,
    ) -> Vec<String> {
        let mut names = Vec::new();
        for &place in running.union(mentioned) {
            let node = &self.nodes[place];
            let is_shared = node.kind == NodeKind::Variable && is_mergeable(module, &node.name);
            if node.is_the_users() && (is_shared || node.kind == NodeKind::Undefined) {
                names.push(node.name.clone());
            }
        }
        names.sort();
        names
    }

    /// The address may also stand in a table that the code mentions.
    fn hands_over_code(&self, running: &BTreeSet<usize>, mentioned: &BTreeSet<usize>) -> bool {
        let is_own_table =
            |place: &usize| self.nodes[*place].is_data() && self.nodes[*place].is_the_users();
        let in_tables = self.mentioned_by(mentioned.iter().copied().filter(is_own_table));
        let mut handed = mentioned.union(&in_tables);
        handed.any(|place| !running.contains(place) && self.nodes[*place].is_own_code())
    }

    /// The unit's variables that start-up code itself mentions: those that other code uses, and the rest.
    fn variables_set_up(
        &self,
        module: &Module,
        running: &BTreeSet<usize>,
    ) -> (Vec<String>, Vec<String>) {
        let (mut at_start, mut later) = (BTreeSet::new(), HashSet::new());
        for (place, node) in self.nodes.iter().enumerate() {
            if node.is_users_constructor() || names::is_initialiser(&node.name) {
                at_start.extend(node.mentions.iter().copied());
            } else if node.kind == NodeKind::Function && !running.contains(&place) {
                later.extend(node.mentions.iter().copied());
            }
        }
        let (mut used, mut idle) = (Vec::new(), Vec::new());
        for place in at_start {
            let node = &self.nodes[place];
            let is_set_up_here =
                !is_mergeable(module, &node.name) || self.is_guarded_global(&node.name);
            if !node.is_data() || !node.is_the_users() || !is_set_up_here {
                continue;
            }
            if later.contains(&place) {
                used.push(node.name.clone());
            } else {
                idle.push(node.name.clone());
            }
        }
        idle.sort();
        (used, idle)
    }

    /// Whether it is an inline variable, or one of a template, that is constructed before `main`.
    fn is_guarded_global(&self, raw: &str) -> bool {
        let guard = match raw.strip_prefix("_Z") {
            Some(local) if local.starts_with('Z') => return false,
            Some(mangled) => format!("_ZGV{mangled}"),
            None => format!("_ZGV{}{raw}", raw.len()),
        };
        self.places.contains_key(&guard)
    }

    pub fn note_effects(&self, module: &mut Module) {
        let mut effects = vec![Effects::default(); self.nodes.len()];
        let (mut callers, mut users) = (
            vec![Vec::new(); effects.len()],
            vec![Vec::new(); effects.len()],
        );
        for (place, node) in self.nodes.iter().enumerate() {
            if node.kind != NodeKind::Function {
                continue;
            }
            for &callee in &node.calls {
                callers[callee].push(place);
            }
            for &used in node.calls.iter().chain(&node.mentions) {
                users[used].push(place);
            }
        }
        for (place, node) in self.nodes.iter().enumerate() {
            if !matches!(node.kind, NodeKind::Variable | NodeKind::Undefined)
                || !node.is_the_users()
            {
                continue;
            }
            effects[place].has_state = node.kind == NodeKind::Variable;
            let mut pending = users[place].clone();
            while let Some(user) = pending.pop() {
                if effects[user].add(node) {
                    pending.extend(&callers[user]);
                }
            }
        }
        for (node, effects) in self.nodes.iter().zip(effects) {
            if let Some(symbol) = module.symbols.get_mut(&node.name)
                && symbol.linkage.is_global()
                && (node.is_data() || symbol.linkage != Linkage::Comdat)
            {
                symbol.effects = Some(effects);
            }
        }
    }
}

impl Effects {
    /// Whether that was news.
    fn add(&mut self, used: &Node) -> bool {
        if used.kind == NodeKind::Variable {
            return !std::mem::replace(&mut self.has_state, true);
        }
        let is_new = self.needs.len() < MOST_NEEDS && !self.needs.contains(&used.name);
        if is_new {
            self.needs.push(used.name.clone());
        }
        is_new
    }
}

fn is_mergeable(module: &Module, raw: &str) -> bool {
    let symbol = module.symbols.get(raw);
    symbol.is_some_and(|symbol| matches!(symbol.linkage, Linkage::Comdat | Linkage::Weak))
}
