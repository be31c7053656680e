//! The XPath with which XDMF writers refer to an element: steps along names, with tests in
//! brackets. The crates for XPath each need a tree of their own.

use std::io;

use roxmltree::{Document, Node};

use crate::error::{invalid, quoted};

/// The elements at `xpointer(PATH)`, `element(/1/2)` or a bare path.
pub fn select<'a>(document: &'a Document<'a>, pointer: &str) -> io::Result<Vec<Node<'a, 'a>>> {
    let inside = |scheme: &str| pointer.trim().strip_prefix(scheme)?.strip_suffix(')');
    let path = match inside("element(") {
        Some(numbers) => numbers.split('/').skip(1).map(|number| format!("/*[{number}]")).collect(),
        None => inside("xpointer(").unwrap_or(pointer).trim().to_owned(),
    };
    let found = walk(document, &path).filter(|found| !found.is_empty());
    found.ok_or_else(|| invalid!("it refers to {}, which was not found", quoted(pointer)))
}

fn walk<'a>(document: &'a Document<'a>, mut path: &str) -> Option<Vec<Node<'a, 'a>>> {
    let mut found = vec![document.root()];
    while !path.is_empty() {
        path = path.strip_prefix('/')?;
        if let Some(rest) = path.strip_prefix('/') {
            (path, found) = (rest, found.iter().flat_map(Node::descendants).collect());
            found.sort();
            found.dedup();
        }
        let (name, mut tests);
        (name, path) = path.split_at(path.find(['/', '[']).unwrap_or(path.len()));
        tests = Vec::new();
        while let Some(rest) = path.strip_prefix('[') {
            let test;
            (test, path) = rest.split_once(']')?;
            tests.push(test.trim());
        }
        let step = |parent: &Node<'a, 'a>| {
            let named = parent
                .children()
                .filter(|node| node.is_element() && (name == "*" || node.has_tag_name(name)));
            tests.iter().try_fold(named.collect(), |nodes, test| passing(nodes, test))
        };
        found = found.iter().map(step).collect::<Option<Vec<_>>>()?.concat();
    }
    Some(found)
}

/// The `nodes` that pass `2`, `@Name="mesh"` or `self::Topology or self::Geometry`.
fn passing<'a>(mut nodes: Vec<Node<'a, 'a>>, test: &str) -> Option<Vec<Node<'a, 'a>>> {
    if let Ok(number) = test.parse::<usize>() {
        return Some(Vec::from_iter(nodes.get(number.checked_sub(1)?).copied()));
    }
    if let Some((name, value)) = test.strip_prefix('@').and_then(|test| test.split_once('=')) {
        nodes.retain(|node| {
            node.attribute(name.trim()) == Some(value.trim().trim_matches(['"', '\'']))
        });
    } else {
        let names: Vec<&str> = test
            .split(" or ")
            .map(|name| name.trim().strip_prefix("self::"))
            .collect::<Option<_>>()?;
        nodes.retain(|node| names.contains(&node.tag_name().name()));
    }
    Some(nodes)
}
