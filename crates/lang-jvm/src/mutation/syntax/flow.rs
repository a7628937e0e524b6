//! The rules of flow that a mutant must keep: reachability (JLS 14.22), definite assignment (16), the scope of pattern
//! variables (6.3) and checked exceptions (11.2.3). Where a rule is hard to follow exactly, the answer leaves a mutant out.

use super::{Kind, Node, Role};

impl<'a> Node<'a> {
    /// Whether it assigns a variable that was declared without a value, and so may be what makes that definitely
    /// assigned.
    pub fn assigns_blank_variable(self) -> bool {
        let assignments = self.and_descendants().filter(|node| node.kind == Kind::Assignment);
        let targets = assignments.filter_map(|assignment| assignment.children().next());
        targets
            .filter_map(|target| target.without_parentheses().declaration)
            .any(|index| self.tree.node(index).is_blank())
    }

    fn is_blank(self) -> bool {
        let Some(parent) = self.parent() else { return false };
        let has_value = self.child(Role::Initializer).is_some() || parent.kind == Kind::ForEach;
        let is_parameter = matches!(self.role, Role::Parameter | Role::Parameters);
        let has_default = parent.kind == Kind::Class && !self.has_modifier("final");
        !has_value && !is_parameter && !has_default
    }

    pub fn binds_variables(self) -> bool {
        self.and_descendants().any(|node| node.kind == Kind::Pattern)
    }

    /// Whether the compiler relies on which way this condition has come out.
    pub fn tells_the_compiler_something(self) -> bool {
        let has_short_cut = self.and_descendants().any(|node| match node.kind {
            Kind::Binary(symbol) => matches!(symbol.text, "&&" | "||"),
            kind => kind == Kind::Conditional,
        });
        self.is_constant() || self.binds_variables() || has_short_cut && self.assigns_blank_variable()
    }

    /// Whether a `catch` may be valid only because this can throw.
    pub fn may_feed_a_catch(self) -> bool {
        let is_particular =
            |parameter: Self| !matches!(&*parameter.type_name, "java.lang.Exception" | "java.lang.Throwable");
        let has_particular_catch =
            |statement: Self| statement.children().filter_map(|it| it.child(Role::Parameter)).any(is_particular);
        self.and_descendants().any(|node| node.throws_checked)
            && self.ancestors().any(|outer| outer.kind == Kind::Try && has_particular_catch(outer))
    }

    /// The statement that a `break` leaves, or the loop that a `continue` goes on with.
    pub fn jump_target(self) -> Option<Self> {
        if !self.name.is_empty() {
            let labeled = self.ancestors().find(|outer| outer.kind == Kind::Labeled && outer.name == self.name)?;
            return if self.kind == Kind::Break { Some(labeled) } else { labeled.children().next() };
        }
        self.ancestors().find(|outer| outer.kind.is_loop() || self.kind == Kind::Break && outer.kind == Kind::Switch)
    }

    /// Whether the code still compiles if control goes on after this jump.
    pub fn may_be_passed(self) -> bool {
        for outer in self.ancestors() {
            // From a statement that could complete anyway, nothing new flows on, but for what it assigns and binds.
            let is_end = match outer.kind {
                Kind::Method => outer.type_name == "void" && !outer.must_assign_fields(),
                Kind::Lambda | Kind::Class | Kind::SwitchExpression => return false,
                Kind::Case | Kind::Catch => false,
                _ => outer.completes(None),
            };
            if is_end {
                return !outer.assigns_blank_variable() && !outer.binds_variables();
            }
            if outer.kind == Kind::Method {
                return false;
            }
        }
        false
    }

    fn must_assign_fields(self) -> bool {
        let mut members = self.parent().into_iter().flat_map(Self::children);
        self.name == "<init>" && members.any(|member| member.kind == Kind::Variable && member.is_blank())
    }

    /// Whether a statement can complete normally, if the statement `deleted` is taken as an empty one.
    pub fn completes(self, deleted: Option<Self>) -> bool {
        let completes = |child: Self| child.completes(deleted);
        let is_left_by = |kind: Kind| {
            let mut jumps = self.and_descendants().filter(|jump| jump.kind == kind && Some(*jump) != deleted);
            jumps.any(|jump| jump.jump_target() == Some(self))
        };
        let can_end = self.child(Role::Condition).is_some_and(|condition| !condition.is_constant());
        match self.kind {
            _ if Some(self) == deleted => true,
            kind if kind.is_jump() => false,
            Kind::Block | Kind::Case | Kind::Catch | Kind::Synchronized => self.children().all(completes),
            Kind::If => self.child(Role::ElseStatement).is_none() || self.children().skip(1).any(completes),
            Kind::While | Kind::For => can_end || is_left_by(Kind::Break),
            Kind::DoWhile => {
                let reaches_condition = self.children().all(completes) || is_left_by(Kind::Continue);
                can_end && reaches_condition || is_left_by(Kind::Break)
            }
            Kind::Labeled => self.children().all(completes) || is_left_by(Kind::Break),
            Kind::Switch => {
                let is_rule = |case: &Self| case.child(Role::Body).is_some();
                let falls_out =
                    self.children().last().is_some_and(completes) || self.children().filter(is_rule).any(completes);
                falls_out || !self.is_exhaustive() || is_left_by(Kind::Break)
            }
            Kind::Try => {
                let mut ways = self.children().filter(|child| child.role == Role::Block || child.kind == Kind::Catch);
                ways.any(completes) && self.child(Role::FinallyBlock).is_none_or(completes)
            }
            _ => true,
        }
    }

    /// For a `switch`. One with patterns or `null` among its labels must be.
    fn is_exhaustive(self) -> bool {
        self.children().filter(|child| child.kind == Kind::Case).any(|case| {
            let mut labels =
                case.children().filter(|child| child.is_label()).flat_map(Self::and_descendants).peekable();
            labels.peek().is_none()
                || labels.any(|label| matches!(label.kind, Kind::DefaultLabel | Kind::Pattern | Kind::Null))
        })
    }

    /// Whether it is a label of a `case`.
    pub fn is_label(self) -> bool {
        let is_in_case = self.parent().is_some_and(|parent| parent.kind == Kind::Case);
        is_in_case && !matches!(self.role, Role::Body | Role::Statements | Role::Guard)
    }
}
