//! Textual LLVM IR: its symbols, and who uses each.

use std::collections::{HashMap, HashSet};

use super::{debug_info::DebugInfo, tokens};
use crate::{
    binary::{Call, Error, Module, ObjectSymbol, names},
    model::{Definition, Linkage, Side, SourceFacts, SourceSymbol, SymbolKind, Use},
};

#[derive(Default)]
pub struct Ir {
    triple: String,
    globals: Vec<Global>,
    index: HashMap<String, usize>,
    references: Vec<Reference>,
    always_inline_groups: HashSet<u32>,
    debug: DebugInfo,
}

#[derive(Default)]
struct Global {
    name: String,
    /// `None` while it has only been mentioned.
    binding: Option<Binding>,
    kind: SymbolKind,
    comdat: bool,
    hidden: bool,
    kernel: bool,
    /// Listed in `llvm.used`, as the `used` attribute does.
    pinned: bool,
    used: bool,
    always_inline: bool,
    attributes: Option<u32>,
    alias_of: Option<usize>,
    debug: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Binding {
    External,
    Internal,
    Linkonce { odr: bool },
    Weak { odr: bool },
    AvailableExternally,
    SourceSymbol { weak: bool },
}

struct Reference {
    user: usize,
    used: usize,
    call: bool,
    debug: Option<u32>,
}

impl Ir {
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let mut ir = Self::default();
        let mut function = None;
        let mut invoke: Option<usize> = None;
        let mut seen_header = false;
        let mut start = 0;
        for (number, end) in memchr::memchr_iter(b'\n', bytes)
            .chain([bytes.len()])
            .enumerate()
        {
            let line = &bytes[start..end];
            start = end + 1;
            // An invoke takes two lines, and its position is on the second.
            if let Some(first) = invoke
                .take()
                .filter(|_| line.trim_ascii_start().starts_with(b"to label "))
            {
                let debug = tokens::number_after(&String::from_utf8_lossy(line), "!dbg !");
                ir.references[first..]
                    .iter_mut()
                    .for_each(|reference: &mut Reference| reference.debug = debug);
            }
            // Most lines are instructions that name no global.
            if function.is_some() && !line.starts_with(b"}") && memchr::memchr(b'@', line).is_none()
            {
                continue;
            }
            let line = String::from_utf8_lossy(line);
            let line = line.trim_start_matches('\u{feff}').trim_end();
            if let Some(user) = function {
                if line.starts_with('}') {
                    function = None;
                } else {
                    invoke = line.contains("invoke ").then_some(ir.references.len());
                    ir.read_instruction(user, line);
                }
                continue;
            }
            let line = line.trim_start();
            let bad = || Error::Syntax {
                format: "LLVM IR",
                line: number + 1,
            };
            match line.split_once(' ').map_or(line, |(word, _)| word) {
                "define" => {
                    let defined = ir.read_function(line, true).ok_or_else(bad)?;
                    function = (!line.ends_with('}')).then_some(defined);
                }
                "declare" => drop(ir.read_function(line, false).ok_or_else(bad)?),
                "attributes" => {
                    if has_word(line, "alwaysinline") {
                        ir.always_inline_groups
                            .extend(tokens::number_after(line, "attributes #"));
                    }
                }
                "target" | "source_filename" => {
                    if let Some(triple) = line.strip_prefix("target triple = ") {
                        ir.triple = triple.trim_matches('"').into();
                    }
                }
                word if word.starts_with('@') => ir.read_variable(line).ok_or_else(bad)?,
                word if word.starts_with('!') => drop(ir.debug.read(line)),
                word if word.is_empty() || word.starts_with([';', '%', '$', '^']) => continue,
                "module" | "uselistorder" | "uselistorder_bb" => {}
                // Hand-written IR may spread an initialiser over several lines.
                _ if seen_header => {}
                _ => return Err(bad()),
            }
            seen_header = true;
        }
        if function.is_some() || !seen_header {
            return Err(Error::Truncated("LLVM IR"));
        }
        match ir.globals.iter().find(|global| global.binding.is_none()) {
            Some(global) => Err(Error::Undeclared(global.name.clone())),
            None => Ok(ir),
        }
    }

    pub fn side(&self) -> Side {
        let gpu = ["amdg", "r600", "nvptx", "spir"]
            .iter()
            .any(|prefix| self.triple.starts_with(prefix));
        if gpu { Side::Device } else { Side::Host }
    }

    fn intern(&mut self, name: &str) -> usize {
        if let Some(&index) = self.index.get(name) {
            return index;
        }
        self.index.insert(name.into(), self.globals.len());
        self.globals.push(Global {
            name: name.into(),
            ..Global::default()
        });
        self.globals.len() - 1
    }

    fn refer(&mut self, user: usize, name: &str, call: bool, debug: Option<u32>) {
        if name.starts_with("llvm.") {
            return;
        }
        let used = self.intern(name);
        self.globals[used].used = true;
        self.references.push(Reference {
            user,
            used,
            call,
            debug,
        });
    }

    fn read_instruction(&mut self, user: usize, line: &str) {
        let debug = tokens::number_after(line, "!dbg !");
        let mut call = tokens::calls_first_global(line);
        for name in tokens::globals(line) {
            self.refer(user, &name, std::mem::take(&mut call), debug);
        }
    }

    fn read_function(&mut self, line: &str, defined: bool) -> Option<usize> {
        let (head, rest) = line.split_once('@')?;
        let (name, tail) = tokens::name(rest);
        let index = self.intern(&name);
        let global = &mut self.globals[index];
        global.read_keywords(head, defined);
        global.kind = SymbolKind::Function;
        global.kernel = ["amdgpu_kernel", "ptx_kernel", "spir_kernel"]
            .iter()
            .any(|cc| has_word(head, cc));
        global.comdat = tail.contains(" comdat");
        global.always_inline = has_word(tail, "alwaysinline");
        global.attributes = tokens::number_after(tail, " #");
        global.debug = tokens::number_after(tail, "!dbg !");
        for name in tokens::globals(tail) {
            self.refer(index, &name, false, None);
        }
        Some(index)
    }

    fn read_variable(&mut self, line: &str) -> Option<()> {
        let (name, rest) = tokens::name(line.strip_prefix('@')?);
        let keywords = ["global", "constant", "alias", "ifunc"];
        let position = rest.split(' ').position(|word| keywords.contains(&word))?;
        let mut words = rest.splitn(position + 2, ' ');
        let head = words.by_ref().take(position).collect::<Vec<_>>().join(" ");
        let (keyword, tail) = (words.next()?, words.next()?);
        let index = self.intern(&name);
        let global = &mut self.globals[index];
        global.read_keywords(&head, !has_word(&head, "external"));
        global.kind = if keyword == "ifunc" {
            SymbolKind::Function
        } else {
            SymbolKind::Variable
        };
        global.comdat = tail
            .rsplit('"')
            .next()
            .is_some_and(|end| end.contains(", comdat"));
        global.debug = tokens::number_after(tail, "!dbg !");
        for target in tokens::globals(tail) {
            if name == "llvm.used" || name == "llvm.compiler.used" {
                let pinned = self.intern(&target);
                self.globals[pinned].pinned = true;
            } else {
                self.refer(index, &target, false, None);
            }
            if keyword == "alias" {
                self.globals[index].alias_of = Some(self.intern(&target));
            }
        }
        Some(())
    }

    /// The globals that are symbols: not intrinsics, strings or numbered temporaries.
    fn symbols(&self) -> impl Iterator<Item = (&Global, Binding)> {
        let made_up = |name: &str| {
            name.starts_with("llvm.") || name.starts_with(|c: char| c == '.' || c.is_ascii_digit())
        };
        self.globals
            .iter()
            .filter(move |global| !made_up(&global.name))
            .filter_map(|global| {
                let binding = global.binding?;
                (global.used || !matches!(binding, Binding::SourceSymbol { .. }))
                    .then_some((global, binding))
            })
    }

    fn body<'a>(&'a self, global: &'a Global) -> &'a Global {
        global.alias_of.map_or(global, |index| &self.globals[index])
    }

    fn original(&self, index: usize) -> &str {
        names::split_suffix(&self.globals[index].name).0
    }

    /// The IR as an output.
    pub fn module(&self) -> Module {
        let mut module = Module::default();
        for (global, binding) in self.symbols() {
            let linkage = match binding {
                Binding::External if global.comdat => Linkage::Comdat,
                Binding::External => Linkage::External,
                Binding::Internal => Linkage::Internal,
                Binding::Linkonce { odr } | Binding::Weak { odr } if odr || global.comdat => {
                    Linkage::Comdat
                }
                Binding::Linkonce { .. } | Binding::Weak { .. } => Linkage::Weak,
                Binding::AvailableExternally | Binding::SourceSymbol { .. } => Linkage::Undefined,
            };
            let optional = linkage == Linkage::Undefined
                && (!global.used || binding == Binding::SourceSymbol { weak: true });
            let entry = ObjectSymbol::new(linkage, self.body(global).kind);
            module.add(
                &global.name,
                ObjectSymbol {
                    hidden: global.hidden,
                    kernel: global.kernel,
                    optional,
                    ..entry
                },
            );
        }
        let is_call = |reference: &&Reference| {
            let (callee, derivation) = names::split_suffix(&self.globals[reference.used].name);
            let into_own_clone = derivation == names::Derivation::Clone
                && reference.user != reference.used
                && callee == self.original(reference.user);
            reference.call && derivation != names::Derivation::Cold && !into_own_clone
        };
        let calls = self
            .references
            .iter()
            .filter(is_call)
            .map(|reference| Call {
                caller: self.original(reference.user).into(),
                callees: vec![self.original(reference.used).into()],
                location: reference.debug.and_then(|node| self.debug.position(node)),
            });
        module.calls = Some(calls.collect());
        module
    }

    /// What each definition promises, without who uses it. Optimised IR can still tell this much.
    pub fn promises(&self) -> SourceFacts {
        let mut outline = SourceFacts::default();
        for (global, binding) in self.symbols() {
            let (name, derivation) = names::split_suffix(&global.name);
            let body = self.body(global);
            let definition = match binding {
                Binding::Linkonce { .. } if !global.pinned => Definition::Discardable,
                Binding::External | Binding::Weak { .. } | Binding::Linkonce { .. } => {
                    Definition::Guaranteed
                }
                Binding::Internal => Definition::Internal,
                // For a constant or a vtable it only means that the value is known.
                Binding::AvailableExternally if body.kind == SymbolKind::Variable => {
                    Definition::None
                }
                Binding::AvailableExternally => Definition::InlineOnly,
                Binding::SourceSymbol { .. } => Definition::None,
            };
            // clang itself puts the attribute on the body that it splits from an OpenCL kernel, and only when it optimises.
            let forced = !name.starts_with("__clang_ocl_kern_imp_")
                && (body.always_inline
                    || body
                        .attributes
                        .is_some_and(|n| self.always_inline_groups.contains(&n)));
            let defined = definition != Definition::None;
            let declared = SourceSymbol {
                // A declaration never carries the attribute, whatever the source said.
                always_inline: (defined || forced).then_some(forced),
                location: body
                    .debug
                    .filter(|_| defined)
                    .and_then(|node| self.debug.definition(node)),
                alias_of: global.alias_of.map(|index| self.original(index).into()),
                ..SourceSymbol::new(definition, body.kind)
            };
            if derivation == names::Derivation::Original || !outline.symbols.contains_key(name) {
                outline.symbols.insert(name.into(), declared);
            }
        }
        outline
    }

    /// IR straight from the front end, as an account of the source.
    pub fn outline(&self) -> SourceFacts {
        let mut outline = self.promises();
        for reference in &self.references {
            if let Some(declared) = outline.symbols.get_mut(self.original(reference.used)) {
                declared.uses.push(Use {
                    user: self.original(reference.user).into(),
                    call: reference.call,
                    location: reference.debug.and_then(|node| self.debug.position(node)),
                });
            }
        }
        outline
    }
}

impl Global {
    fn read_keywords(&mut self, head: &str, defined: bool) {
        let binding = head.split(' ').find_map(|word| {
            Some(match word {
                "private" | "internal" => Binding::Internal,
                "linkonce" | "linkonce_odr" => Binding::Linkonce {
                    odr: word.ends_with("_odr"),
                },
                "weak" | "weak_odr" | "common" => Binding::Weak {
                    odr: word.ends_with("_odr"),
                },
                "available_externally" => Binding::AvailableExternally,
                "extern_weak" => Binding::SourceSymbol { weak: true },
                _ => return None,
            })
        });
        self.binding = binding.or(Some(if defined {
            Binding::External
        } else {
            Binding::SourceSymbol { weak: false }
        }));
        self.hidden = has_word(head, "hidden");
    }
}

fn has_word(text: &str, word: &str) -> bool {
    text.split(' ').any(|candidate| candidate == word)
}
