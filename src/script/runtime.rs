//! Each thread's engine. Rhai's engine and trees are not `Send`, and hold no game state between calls.

use std::cell::RefCell;
use std::collections::BTreeMap;

use rhai::module_resolvers::DummyModuleResolver;
use rhai::{
    AST, ASTNode, Caches, Dynamic, Engine, EvalAltResult, EvalContext, Expr, ImmutableString, Locked, Module,
    ParseError, Scope, Shared, Stmt,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::api;
use super::loan::{Loan, Outcome};
use crate::limits::{self, script as limit};
use crate::sim::World;
use crate::value::Name;

/// What each `global::NAME` means.
type Constants = Shared<Locked<BTreeMap<ImmutableString, Dynamic>>>;

struct Runtime {
    engine: Engine,
    scripts: FxHashMap<u64, Compiled>,
    /// The field names that have a getter and a setter.
    fields: FxHashSet<Name>,
}

struct Compiled {
    functions: Shared<Module>,
    constants: Option<Constants>,
    /// Which function each name and set of argument types means. `Engine::call_fn` would search anew in every call.
    caches: Caches,
}

thread_local! {
    static RUNTIME: RefCell<Runtime> = RefCell::new(Runtime::new());
}

impl Runtime {
    fn new() -> Self {
        let mut engine = Engine::new();
        engine
            .set_max_operations(limit::OPERATIONS)
            .set_max_string_size(limit::STRING_BYTES)
            .set_max_array_size(limit::ITEMS)
            .set_max_map_size(limit::ITEMS)
            .set_max_call_levels(limit::CALL_DEPTH + 1) // the loop's own call is a level
            .set_max_expr_depths(limit::EXPRESSION_DEPTH, limit::EXPRESSION_DEPTH)
            .set_module_resolver(DummyModuleResolver::new())
            .disable_symbol("eval")
            .disable_symbol("import");
        api::register(&mut engine);
        Self { engine, scripts: FxHashMap::default(), fields: FxHashSet::default() }
    }

    /// Compiles a script, and gives each field that it names accessors, which are much faster than the indexer.
    /// No world is lent meanwhile, so its constants come out the same on every thread.
    fn learn(&mut self, key: u64, source: &str) -> Outcome<()> {
        if self.scripts.len() > 2 * limits::KINDS {
            *self = Self::new();
        }
        let tree = self.engine.compile(source)?;
        tree.walk(&mut |path: &[ASTNode]| {
            if let Some(ASTNode::Expr(Expr::Property(property, _))) = path.last()
                && self.fields.insert(property.2.as_str().into())
            {
                api::register_field(&mut self.engine, &property.2);
            }
            true
        });
        let constants = self.constants(&tree)?;
        self.scripts.insert(key, Compiled { functions: tree.shared_lib().clone(), constants, caches: Caches::new() });
        Ok(())
    }

    fn constants(&self, tree: &AST) -> Outcome<Option<Constants>> {
        let mut names = FxHashSet::default();
        for statement in tree.statements() {
            if let Stmt::Var(declaration, _, position) = statement
                && !names.insert(&declaration.0.name)
            {
                let message = format!("the constant `{}` is defined twice", declaration.0.name);
                return Err(EvalAltResult::ErrorRuntime(message.into(), *position).into());
            }
        }
        let mut scope = Scope::new();
        self.engine.run_ast_with_scope(&mut scope, tree)?;
        let values = scope.into_iter().map(|(name, value, _)| (name.into(), value));
        Ok((!names.is_empty()).then(|| Shared::new(Locked::new(values.collect()))))
    }
}

pub fn parse(source: &str) -> Result<AST, ParseError> {
    RUNTIME.with_borrow(|runtime| runtime.engine.compile(source))
}

/// Does now what this thread's first call would, so that its errors show on loading.
pub fn prepare(key: u64, source: &str) -> Outcome<()> {
    RUNTIME
        .with_borrow_mut(|runtime| if runtime.scripts.contains_key(&key) { Ok(()) } else { runtime.learn(key, source) })
}

/// Calls `function` of the script `source`, whose hash is `key`.
pub fn call(world: &mut World, key: u64, source: &str, function: &str, dt: Option<f64>) -> Outcome<Dynamic> {
    RUNTIME.with_borrow_mut(|runtime| {
        if !runtime.scripts.contains_key(&key) {
            runtime.learn(key, source)?;
        }
        let Runtime { engine, scripts, .. } = runtime;
        let Some(script) = scripts.get_mut(&key) else { return Ok(Dynamic::UNIT) };
        let (mut global, mut scope) = (engine.new_global_runtime_state(), Scope::new());
        global.lib.push(script.functions.clone());
        global.constants.clone_from(&script.constants);
        let mut context = EvalContext::new(engine, &mut global, &mut script.caches, &mut scope, None);

        let mut this = Dynamic::from(world.cx().me());
        let _loan = Loan::new(world);
        let outcome = match dt {
            Some(dt) => context.call_fn_raw(function, true, true, &mut [&mut this, &mut dt.into()]),
            None => context.call_fn_raw(function, true, true, &mut [&mut this]),
        };
        outcome.or_else(|error| if let EvalAltResult::Exit(value, _) = *error { Ok(value) } else { Err(error) })
    })
}
