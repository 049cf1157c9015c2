//! Each thread's engine. Rhai's engine and trees are not `Send`, and hold no game state between calls.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use rhai::module_resolvers::DummyModuleResolver;
use rhai::{
    AST, ASTNode, Caches, Dynamic, Engine, EvalAltResult, EvalContext, Expr, ImmutableString, Locked, Map, Module,
    ParseError, Position, Scope, Shared, Stmt,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::loan::{Loan, ScriptResult};
use super::usage::Usages;
use super::{access, api, comparing, fields};
use crate::limits::{self, script as limit};
use crate::sim::World;
use crate::value::{EntityId, Name};

/// What each `global::NAME` means.
type Constants = Shared<Locked<BTreeMap<ImmutableString, Dynamic>>>;

/// A script and then the helpers, as they are compiled.
pub struct CompiledSource {
    pub whole: String,
    /// Its hash, which threads keep its tree under.
    pub key: u64,
    /// How many lines are the script's.
    pub own_lines: usize,
}

struct Runtime {
    engine: Engine,
    equip: fn(&mut Engine),
    scripts: FxHashMap<u64, Compiled>,
    /// The field names that have a getter and a setter.
    fields: FxHashSet<Name>,
}

struct Compiled {
    functions: Shared<Module>,
    constants: Option<Constants>,
    usages: Rc<Usages>,
    /// Which function each name and set of argument types means. `Engine::call_fn` would search anew in every call.
    caches: Caches,
}

thread_local! {
    static RUNTIME: RefCell<Runtime> = RefCell::new(Runtime::new(|_| {}));
    /// Only this one has a debugger, which slows every statement.
    #[cfg(feature = "attach")]
    static WALKER: RefCell<Runtime> = RefCell::new(Runtime::new(super::walk::register));
}

impl Runtime {
    fn new(equip: fn(&mut Engine)) -> Self {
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
        equip(&mut engine);
        Self { engine, equip, scripts: FxHashMap::default(), fields: FxHashSet::default() }
    }

    fn compile(&self, source: &str) -> Result<AST, ParseError> {
        self.engine.compile(comparing::spell_for_engine(source))
    }

    /// Compiles a script, and gives each field that it names accessors, which are much faster than the indexer.
    /// No world is lent meanwhile, so its constants come out the same on every thread.
    fn learn(&mut self, code: &CompiledSource) -> ScriptResult<()> {
        if self.scripts.len() > 2 * limits::KINDS {
            *self = Self::new(self.equip);
        }
        let tree = self.compile(&code.whole)?;
        tree.walk(&mut |path: &[ASTNode]| {
            if let Some(ASTNode::Expr(Expr::Property(property, _))) = path.last()
                && self.fields.insert(property.2.as_str().into())
            {
                fields::register_field(&mut self.engine, &property.2);
            }
            true
        });
        let constants = self.constants(&tree, code.own_lines)?;
        self.scripts.insert(
            code.key,
            Compiled {
                functions: tree.shared_lib().clone(),
                constants,
                usages: Usages::of(&tree).into(),
                caches: Caches::new(),
            },
        );
        Ok(())
    }

    fn constants(&self, tree: &AST, own_lines: usize) -> ScriptResult<Option<Constants>> {
        let mut names = FxHashSet::default();
        for statement in tree.statements() {
            if let Stmt::Var(declaration, _, position) = statement
                && !names.insert(&declaration.0.name)
            {
                let message = format!("the constant `{}` is defined twice", declaration.0.name);
                return Err(EvalAltResult::ErrorRuntime(message.into(), *position).into());
            }
        }
        let run = |tree: &AST| {
            let mut scope = Scope::new();
            self.engine.run_ast_with_scope(&mut scope, tree).map(|()| scope)
        };
        let mut helpers_first = tree.statements().to_vec();
        helpers_first.sort_by_key(|statement| statement.position().line().is_some_and(|line| line <= own_lines));
        // Either may build on the other's constants.
        let scope = run(tree).or_else(|_| run(&AST::new(helpers_first, tree.shared_lib().clone())))?;
        let values = scope.into_iter().map(|(name, value, _)| (name.into(), value));
        Ok((!names.is_empty()).then(|| Shared::new(Locked::new(values.collect()))))
    }
}

pub fn parse(source: &str) -> Result<AST, ParseError> {
    RUNTIME.with_borrow(|runtime| runtime.compile(source))
}

/// Does now what this thread's first call would, so that its errors show on loading.
pub fn prepare(code: &CompiledSource) -> ScriptResult<()> {
    RUNTIME
        .with_borrow_mut(|runtime| if runtime.scripts.contains_key(&code.key) { Ok(()) } else { runtime.learn(code) })
}

pub fn call(world: &mut World, code: &CompiledSource, function: &str, dt: Option<f64>) -> ScriptResult<Dynamic> {
    let runtime = &RUNTIME;
    #[cfg(feature = "attach")]
    let runtime = if world.cx().is_walked() { &WALKER } else { runtime };
    runtime.with_borrow_mut(|runtime| {
        if !runtime.scripts.contains_key(&code.key) {
            runtime.learn(code)?;
        }
        let Runtime { engine, scripts, .. } = runtime;
        let Some(script) = scripts.get_mut(&code.key) else { return Ok(Dynamic::UNIT) };
        let (mut global, mut scope) = (engine.new_global_runtime_state(), Scope::new());
        global.lib.push(script.functions.clone());
        global.constants.clone_from(&script.constants);
        let mut context = EvalContext::new(engine, &mut global, &mut script.caches, &mut scope, None);

        let me = world.cx().me();
        let (mut this, _loan) = (Dynamic::from(me), Loan::new(world));
        access::begin_call(&script.usages);
        let outcome = match dt {
            Some(dt) => context.call_fn_raw(function, true, true, &mut [&mut this, &mut Dynamic::from(dt)]),
            None => context.call_fn_raw(function, true, true, &mut [&mut this]),
        };
        let result = outcome
            .or_else(|error| if let EvalAltResult::Exit(value, _) = *error { Ok(value) } else { Err(error) })?
            .flatten();
        access::settle()?;
        match this.read_lock::<Map>() {
            _ if this.is::<EntityId>() => Ok(result),
            Some(state) => fields::replace_state(me, &state, Position::NONE).map(|()| result),
            None => Err(format!("`{function}` has set `this` to `{this:?}`, but a state is a map").into()),
        }
    })
}
