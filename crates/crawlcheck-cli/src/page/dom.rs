//! The tree that the HTML parser builds: elements and text, and a count of them.

use std::borrow::Cow;
use std::cell::{Cell, Ref, RefCell};

use ego_tree::{NodeId, NodeMut, Tree};
use html5ever::tendril::StrTendril;
use html5ever::tree_builder::{ElementFlags, NodeOrText, QuirksMode, TreeSink};
use html5ever::{Attribute, QualName};

pub(super) type Document = Tree<Node>;

pub(super) enum Node {
    Element(Element),
    Text(StrTendril),
    /// The root, or a comment.
    Other,
}

pub(super) struct Element {
    name: QualName,
    attributes: Vec<Attribute>,
}

impl Node {
    pub(super) fn as_element(&self) -> Option<&Element> {
        match self {
            Self::Element(element) => Some(element),
            Self::Text(_) | Self::Other => None,
        }
    }
}

impl Element {
    pub(super) fn name(&self) -> &str {
        &self.name.local
    }

    pub(super) fn attribute(&self, name: &str) -> Option<&str> {
        let found = self.attributes.iter().find(|attribute| &*attribute.name.local == name)?;
        Some(&found.value)
    }
}

pub(super) struct Builder {
    tree: RefCell<Document>,
    attributes: Cell<usize>,
}

impl Builder {
    pub(super) fn new() -> Self {
        Self { tree: RefCell::new(Tree::new(Node::Other)), attributes: Cell::new(0) }
    }

    /// The nodes and attributes so far.
    pub(super) fn parts(&self) -> usize {
        self.tree.borrow().nodes().len() + self.attributes.get()
    }

    /// How deep the newest node is.
    pub(super) fn depth(&self) -> usize {
        self.tree.borrow().nodes().next_back().map_or(0, |node| node.ancestors().count())
    }

    fn create(&self, node: Node) -> NodeId {
        self.tree.borrow_mut().orphan(node).id()
    }

    fn node_for(&self, child: NodeOrText<NodeId>) -> NodeId {
        match child {
            NodeOrText::AppendNode(id) => id,
            NodeOrText::AppendText(text) => self.create(Node::Text(text)),
        }
    }

    fn parent(&self, id: NodeId) -> Option<NodeId> {
        Some(self.tree.borrow().get(id)?.parent()?.id())
    }

    fn first_child(&self, id: NodeId) -> Option<NodeId> {
        Some(self.tree.borrow().get(id)?.first_child()?.id())
    }

    fn edit(&self, id: NodeId, change: impl FnOnce(NodeMut<'_, Node>)) {
        if let Some(node) = self.tree.borrow_mut().get_mut(id) {
            change(node);
        }
    }
}

impl TreeSink for Builder {
    type Handle = NodeId;
    type Output = Document;
    type ElemName<'a> = Ref<'a, QualName>;

    fn finish(self) -> Document {
        self.tree.into_inner()
    }

    fn get_document(&self) -> NodeId {
        self.tree.borrow().root().id()
    }

    fn elem_name<'a>(&'a self, target: &'a NodeId) -> Ref<'a, QualName> {
        Ref::map(self.tree.borrow(), |tree| {
            let element = tree.get(*target).and_then(|node| node.value().as_element());
            &element.expect("the parser asks only for the names of elements").name
        })
    }

    fn create_element(
        &self,
        name: QualName,
        attributes: Vec<Attribute>,
        _: ElementFlags,
    ) -> NodeId {
        self.attributes.set(self.attributes.get() + attributes.len());
        self.create(Node::Element(Element { name, attributes }))
    }

    fn create_comment(&self, _: StrTendril) -> NodeId {
        self.create(Node::Other)
    }

    fn create_pi(&self, _: StrTendril, _: StrTendril) -> NodeId {
        self.create(Node::Other)
    }

    fn append(&self, parent: &NodeId, child: NodeOrText<NodeId>) {
        let mut tree = self.tree.borrow_mut();
        let Some(mut parent) = tree.get_mut(*parent) else {
            return;
        };
        match child {
            NodeOrText::AppendNode(id) => {
                parent.append_id(id);
            }
            NodeOrText::AppendText(more) => {
                if let Some(mut last) = parent.last_child()
                    && let Node::Text(text) = last.value()
                {
                    return text.push_tendril(&more);
                }
                parent.append(Node::Text(more));
            }
        }
    }

    fn append_before_sibling(&self, sibling: &NodeId, child: NodeOrText<NodeId>) {
        let child = self.node_for(child);
        self.remove_from_parent(&child);
        if self.parent(*sibling).is_some() {
            self.edit(*sibling, |mut sibling| {
                sibling.insert_id_before(child);
            });
        }
    }

    fn append_based_on_parent_node(
        &self,
        element: &NodeId,
        previous: &NodeId,
        child: NodeOrText<NodeId>,
    ) {
        match self.parent(*element) {
            Some(_) => self.append_before_sibling(element, child),
            None => self.append(previous, child),
        }
    }

    fn remove_from_parent(&self, target: &NodeId) {
        self.edit(*target, |mut node| node.detach());
    }

    fn reparent_children(&self, node: &NodeId, new_parent: &NodeId) {
        while let Some(child) = self.first_child(*node) {
            self.append(new_parent, NodeOrText::AppendNode(child));
        }
    }

    fn get_template_contents(&self, target: &NodeId) -> NodeId {
        *target
    }

    fn same_node(&self, one: &NodeId, other: &NodeId) -> bool {
        one == other
    }

    // None of these changes what a page says.
    fn parse_error(&self, _: Cow<'static, str>) {}
    fn set_quirks_mode(&self, _: QuirksMode) {}
    fn append_doctype_to_document(&self, _: StrTendril, _: StrTendril, _: StrTendril) {}
    fn add_attrs_if_missing(&self, _: &NodeId, _: Vec<Attribute>) {}
}
