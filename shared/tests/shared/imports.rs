//! Imports point one way, in every crate of the workspace.
//!
//! Among the modules of one parent, none may import another that imports it back, directly or
//! through others. A module counts with all that is inside it, and a re-export counts as the module
//! that defines the item. A parent and its own children are one unit. Tests are left out.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use syn::{Item, UseTree, visit::Visit};

/// The path of a module or an item, from the root of its crate.
type Name = Vec<String>;

#[derive(Default)]
struct Module {
    /// The paths that it names, as they are written.
    paths: Vec<Name>,
    /// What each `use` brings in, by the name that it gets. A glob has the name `*`.
    uses: Vec<(String, Name)>,
    /// The names of the items that it defines.
    items: BTreeSet<String>,
}

impl Visit<'_> for Module {
    fn visit_path(&mut self, path: &syn::Path) {
        self.paths.push(path.segments.iter().map(|it| it.ident.to_string()).collect());
        syn::visit::visit_path(self, path);
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(Vec::new(), &item.tree);
    }

    /// `pub(in path)` imports nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

impl Module {
    fn add_use(&mut self, mut path: Name, tree: &UseTree) {
        let (last, name) = match tree {
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add_use(path.clone(), tree));
            }
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_use(path, &step.tree);
            }
            UseTree::Name(it) => (Some(&it.ident), None),
            UseTree::Rename(it) => (Some(&it.ident), Some(it.rename.to_string())),
            UseTree::Glob(_) => (None, Some("*".into())),
        };
        path.extend(last.filter(|last| *last != "self").map(ToString::to_string));
        self.uses.push((name.or_else(|| path.last().cloned()).unwrap(), path.clone()));
        self.paths.push(path);
    }
}

#[derive(Default)]
struct Crate(BTreeMap<Name, Module>);

impl Crate {
    fn read(root: &Path) -> Self {
        let mut all = Self::default();
        all.add(Vec::new(), parse(root), root.parent().unwrap());
        all
    }

    /// `folder` holds the files of the module's children.
    fn add(&mut self, name: Name, items: Vec<Item>, folder: &Path) {
        let mut module = Module::default();
        for item in items {
            let Item::Mod(child) = item else {
                module.items.extend(name_of(&item).map(ToString::to_string));
                module.visit_item(&item);
                continue;
            };
            let is_test =
                |it: &syn::Attribute| it.parse_args::<syn::Ident>().is_ok_and(|it| it == "test");
            // A module with a `path` is borrowed from another crate, and is checked there.
            if !child.attrs.iter().any(|it| is_test(it) || it.path().is_ident("path")) {
                let folder = folder.join(child.ident.to_string());
                let file = Some(folder.with_extension("rs")).filter(|file| file.exists());
                let read = || parse(&file.unwrap_or(folder.join("mod.rs")));
                let items = child.content.map_or_else(read, |(_, items)| items);
                self.add([&name[..], &[child.ident.to_string()]].concat(), items, &folder);
            }
        }
        self.0.insert(name, module);
    }

    /// The module that defines what `path` means in `module`. None for another crate's.
    fn resolve(&self, module: &[String], path: &[String], hops: u8) -> Option<Name> {
        let Some((first, rest)) = path.split_first() else { return Some(module.into()) };
        let child = [module, &path[..1]].concat();
        match first.as_str() {
            "crate" => self.resolve(&[], rest, hops),
            "self" => self.resolve(module, rest, hops),
            "super" => self.resolve(module.split_last()?.1, rest, hops),
            _ if self.0.contains_key(&child) => self.resolve(&child, rest, hops),
            _ if self.0[module].items.contains(first) => Some(module.into()),
            _ => self.0[module].uses.iter().find_map(|(name, source)| {
                let rest = if name == "*" { path } else { (name == first).then_some(rest)? };
                self.resolve(module, &[source, rest].concat(), hops.checked_sub(1)?)
            }),
        }
    }

    /// The imports between modules of one parent, each with an inner module that makes it.
    fn imports(&self) -> BTreeMap<(String, String), String> {
        let mut imports = BTreeMap::new();
        for (name, module) in &self.0 {
            for target in module.paths.iter().filter_map(|path| self.resolve(name, path, 4)) {
                if let Some(fork) = name.iter().zip(&target).position(|(a, b)| a != b) {
                    let edge = (name[..=fork].join("::"), target[..=fork].join("::"));
                    imports.insert(edge, name.join("::"));
                }
            }
        }
        imports
    }

    /// Each import that is part of a circle.
    fn circles(&self) -> Vec<String> {
        let imports = self.imports();
        let reaches = |start: &String, goal: &String| {
            let (mut seen, mut next) = (BTreeSet::new(), vec![start]);
            while let Some(module) = next.pop() {
                let targets = imports.keys().filter(|(from, _)| from == module).map(|(_, to)| to);
                next.extend(targets.filter(|to| seen.insert(*to)));
            }
            seen.contains(goal)
        };
        let circular = imports.iter().filter(|((from, to), _)| reaches(to, from));
        circular.map(|((_, to), by)| format!("{by} imports {to}")).collect()
    }
}

fn parse(file: &Path) -> Vec<Item> {
    let text = fs::read_to_string(file).unwrap_or_else(|error| panic!("{file:?}: {error}"));
    syn::parse_file(&text).unwrap().items
}

fn name_of(item: &Item) -> Option<&syn::Ident> {
    Some(match item {
        Item::Const(it) => &it.ident,
        Item::Enum(it) => &it.ident,
        Item::Fn(it) => &it.sig.ident,
        Item::Static(it) => &it.ident,
        Item::Struct(it) => &it.ident,
        Item::Trait(it) => &it.ident,
        Item::Type(it) => &it.ident,
        _ => return None,
    })
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let mut found = Vec::new();
    for member in ["certs", "collector", "e2e", "shared", "webhook"] {
        let source = workspace.join(member).join("src");
        let programs =
            ["src/bin", "examples"].map(|it| fs::read_dir(workspace.join(member).join(it)));
        let folders = programs.into_iter().flatten().flatten().map(|it| it.unwrap().path());
        let roots = folders.chain([source]).flat_map(|it| [it.join("lib.rs"), it.join("main.rs")]);
        let roots = Vec::from_iter(roots.filter(|root| root.exists()));
        assert!(!roots.is_empty(), "{member} has no source");
        for root in roots {
            let place = root.strip_prefix(workspace).unwrap().display().to_string();
            found.extend(Crate::read(&root).circles().iter().map(|it| format!("{place}: {it}")));
        }
    }
    assert!(found.is_empty(), "these imports are part of a circle:\n{}", found.join("\n"));
}

#[test]
fn each_layer_of_the_collector_imports_only_those_after_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../collector/src/lib.rs");
    let text = fs::read_to_string(&root).unwrap();
    let cells = text.lines().filter_map(|line| line.strip_prefix("//! |")?.split('|').next());
    let layers = Vec::from_iter(cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)));
    let place = |module: &str| layers.iter().position(|layer| *layer == module);
    let mut imports = Crate::read(&root).imports();
    // `store` only re-exports.
    imports.retain(|(from, _), _| !from.contains("::") && from != "store");
    assert!(!imports.is_empty());
    imports.retain(|(from, to), _| place(from).zip(place(to)).is_none_or(|(from, to)| from > to));
    assert!(imports.is_empty(), "these imports go against the table in lib.rs: {imports:#?}");
}

#[test]
fn a_circle_is_found_through_re_exports_and_inner_modules() {
    let circles = |last: &str| {
        let text = format!(
            "pub use self::c::*;
             mod a {{ pub struct A; mod inner {{ use crate::b::{{self, B}}; }} }}
             mod b {{ pub struct B(super::C); }}
             mod c {{ pub struct C; {last} }}"
        );
        let mut all = Crate::default();
        all.add(Vec::new(), syn::parse_file(&text).unwrap().items, Path::new(""));
        all.circles()
    };
    assert_eq!(circles("#[cfg(test)] mod tests { use crate::a::A; }"), [""; 0]);
    assert_eq!(
        circles("fn f(_: crate::a::A) {}"),
        ["a::inner imports b", "b imports c", "c imports a"]
    );
}
