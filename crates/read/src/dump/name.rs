//! What a node's name says about it.

/// Every other prefix counts as a module.
const API_PREFIXES: [&str; 13] = [
    "Tensor",
    "Torch",
    "Functional",
    "Distributed",
    "NPU",
    "VF",
    "Aten",
    "MindSpeed",
    "Mint",
    "MintFunctional",
    "MintDistributed",
    "Jit",
    "Primitive",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Api,
    Module,
    ParameterGradients,
}

impl Kind {
    pub fn word(self) -> &'static str {
        match self {
            Kind::Api => "api",
            Kind::Module => "module",
            Kind::ParameterGradients => "parameters_grad",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct NodeName<'a> {
    pub full: &'a str,
    pub kind: Kind,
    pub prefix: &'a str,
    /// An API's name, or a module's attribute path.
    pub name: &'a str,
    pub class: Option<&'a str>,
    pub direction: Option<&'static str>,
    pub call_index: Option<i64>,
}

impl<'a> NodeName<'a> {
    pub fn parse(full: &'a str) -> Self {
        // APIs end in `.N.forward`, modules in `.forward.N`.
        let (stem, last_index) = strip_index(full);
        let (stem, direction, holds_gradients) = match stem.rsplit_once('.') {
            Some((stem, "forward")) => (stem, Some("forward"), false),
            Some((stem, "backward")) => (stem, Some("backward"), false),
            Some((stem, "parameters_grad")) => (stem, Some("backward"), true),
            _ => (stem, None, false),
        };
        let (stem, call_index) =
            if last_index.is_some() || holds_gradients { (stem, last_index) } else { strip_index(stem) };
        let (prefix, rest) = stem.split_once('.').unwrap_or((stem, ""));
        let kind = match API_PREFIXES.contains(&prefix) {
            _ if holds_gradients => Kind::ParameterGradients,
            true => Kind::Api,
            false => Kind::Module,
        };
        let (name, class) = match (prefix, rest.rsplit_once('.')) {
            ("Module" | "Cell", Some((path, class))) => (path, Some(class)),
            ("Module" | "Cell", None) => ("", Some(rest)),
            _ if rest.is_empty() => (prefix, None),
            _ => (rest, None),
        };
        NodeName { full, kind, prefix, name, class, direction, call_index }
    }

    pub fn is_backward(&self) -> bool {
        self.direction == Some("backward")
    }

    pub fn is_communication(&self) -> bool {
        matches!(self.prefix, "Distributed" | "MintDistributed") && !self.is_backward()
    }

    /// The forward node of a backward node or of parameter gradients.
    pub fn forward_twin(&self) -> Option<String> {
        if !self.is_backward() {
            return None;
        }
        match self.full.rsplit_once(".parameters_grad") {
            Some((stem, "")) => Some(format!("{stem}.forward.0")),
            Some((stem, index)) => Some(format!("{stem}.forward{index}")),
            None => self.turned(".backward", ".forward"),
        }
    }

    pub fn backward_twin(&self) -> Option<String> {
        self.turned(".forward", ".backward")
    }

    fn turned(&self, from: &str, to: &str) -> Option<String> {
        self.full.rsplit_once(from).map(|(stem, index)| format!("{stem}{to}{index}"))
    }
}

fn strip_index(name: &str) -> (&str, Option<i64>) {
    let split = name.rsplit_once('.').and_then(|(stem, last)| Some((stem, Some(last.parse().ok()?))));
    split.unwrap_or((name, None))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_every_form_are_taken_apart() {
        let cases = [
            ("Tensor.__add__.1.forward", Kind::Api, "__add__", None, Some(1)),
            ("Primitive.matmul.MatMul.0.backward", Kind::Api, "matmul.MatMul", None, Some(0)),
            ("Module.layers.3.mlp.Mlp.forward.12", Kind::Module, "layers.3.mlp", Some("Mlp"), Some(12)),
            ("Cell.Net.backward.0", Kind::Module, "", Some("Net"), Some(0)),
            ("Module.fc.Linear.parameters_grad", Kind::ParameterGradients, "fc", Some("Linear"), None),
            ("Module.fc.Linear.parameters_grad.2", Kind::ParameterGradients, "fc", Some("Linear"), Some(2)),
            ("Triton.kernel.4.forward", Kind::Module, "kernel", None, Some(4)),
            ("optimizer", Kind::Module, "optimizer", None, None),
        ];
        for (full, kind, name, class, call_index) in cases {
            let parsed = NodeName::parse(full);
            assert_eq!(
                (parsed.kind, parsed.name, parsed.class, parsed.call_index),
                (kind, name, class, call_index),
                "{full}"
            );
        }
    }

    #[test]
    fn only_the_last_direction_is_turned() {
        let twin = |name| NodeName::parse(name).forward_twin();
        assert_eq!(twin("Module.backward.Gru.backward.3").unwrap(), "Module.backward.Gru.forward.3");
        assert_eq!(twin("Module.fc.Linear.parameters_grad").unwrap(), "Module.fc.Linear.forward.0");
        assert_eq!(twin("Torch.exp.0.forward"), None);
    }
}
