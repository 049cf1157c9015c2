//! Compiles and calls a game's Rhai scripts and expressions on the current thread's engine. Replays run on many
//! threads, but Rhai's engine and syntax trees are not `Send`, so each thread compiles a script the first time that it
//! needs it. Neither holds game state between calls. The *helpers* are Rhai code that all of a scene's scripts share.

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
use super::{access, api, comparing, fields, with_ascii_spaces};
use crate::limits::{self, script as limit};
use crate::sim::World;
use crate::value::{EntityId, Name, hash_text};

/// A script's constants by name, which it reads as `global::NAME`.
type Constants = Shared<Locked<BTreeMap<ImmutableString, Dynamic>>>;

/// The text that is given to the compiler: a script followed by the scene's shared helpers.
pub struct CombinedSource {
    pub whole: String,
    /// The hash of `whole`, under which each thread caches the compiled script.
    pub key: u64,
    /// How many lines at the start of `whole` are the script's. The rest are the helpers'.
    pub script_lines: usize,
}

impl CombinedSource {
    pub fn new(script: &str, helpers: &str) -> Self {
        let whole = with_ascii_spaces(&format!("{script}\n{helpers}"));
        Self { key: hash_text(&whole), whole, script_lines: script.matches('\n').count() + 1 }
    }
}

/// One thread's Rhai engine, with the scripts that it has compiled.
pub struct Runtime {
    engine: Engine,
    /// Extra setup for the engine, kept so that the engine can be rebuilt when the cache grows too large.
    extra_setup: fn(&mut Engine),
    scripts: FxHashMap<u64, Compiled>,
    /// The field names for which a getter and a setter have been registered with the engine.
    fields: FxHashSet<Name>,
}

/// A script that is ready to be called on this thread.
struct Compiled {
    functions: Shared<Module>,
    constants: Option<Constants>,
    /// What the script does with each field that it names, by position in the source.
    usages: Rc<Usages>,
    /// Rhai's cache of function lookups. It is kept because `Engine::call_fn` would search anew in every call.
    caches: Caches,
}

thread_local!(static RUNTIME: RefCell<Runtime> = RefCell::new(Runtime::new(|_| {})));

impl Runtime {
    pub fn new(extra_setup: fn(&mut Engine)) -> Self {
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
        extra_setup(&mut engine);
        Self { engine, extra_setup, scripts: FxHashMap::default(), fields: FxHashSet::default() }
    }

    fn compile(&self, source: &str) -> Result<AST, ParseError> {
        self.engine.compile(comparing::rewrite_switches(source))
    }

    /// Compiles and caches a script. Each field that it names gets a getter and a setter, which are much faster than
    /// the indexer. The script cannot reach a world meanwhile, so its constants come out the same on every thread.
    fn compile_and_cache(&mut self, code: &CombinedSource) -> ScriptResult<()> {
        // Editing scripts leaves old versions here. No scene needs this many, so they can all be dropped.
        if self.scripts.len() > 2 * limits::KINDS {
            *self = Self::new(self.extra_setup);
        }
        let tree = self.compile(&code.whole)?;
        tree.walk(&mut |path: &[ASTNode]| {
            // The third item of a `Property` is the field's name.
            if let Some(ASTNode::Expr(Expr::Property(property, _))) = path.last()
                && self.fields.insert(property.2.as_str().into())
            {
                fields::register_field(&mut self.engine, &property.2);
            }
            true
        });
        let constants = self.constants(&tree, code.script_lines)?;
        let functions = tree.shared_lib().clone();
        let usages = Usages::of(&tree).into();
        self.scripts.insert(code.key, Compiled { functions, constants, usages, caches: Caches::new() });
        Ok(())
    }

    /// Evaluates the top-level `const` declarations of the script and the helpers. `None` if there are none.
    fn constants(&self, tree: &AST, script_lines: usize) -> ScriptResult<Option<Constants>> {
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
        helpers_first.sort_by_key(|statement| statement.position().line().is_some_and(|line| line <= script_lines));
        // The script's constants may use the helpers' or the other way round, so both orders are tried.
        let scope = run(tree).or_else(|_| run(&AST::new(helpers_first, tree.shared_lib().clone())))?;
        let values = scope.into_iter().map(|(name, value, _)| (name.into(), value));
        Ok((!names.is_empty()).then(|| Shared::new(Locked::new(values.collect()))))
    }
}

pub fn parse(source: &str) -> Result<AST, ParseError> {
    RUNTIME.with_borrow(|runtime| runtime.compile(source))
}

/// Compiles `code` on this thread now, so that its errors show when the scene loads and not at the first call.
pub fn prepare(code: &CombinedSource) -> ScriptResult<()> {
    RUNTIME.with_borrow_mut(|runtime| {
        if runtime.scripts.contains_key(&code.key) { Ok(()) } else { runtime.compile_and_cache(code) }
    })
}

/// Calls a script's `function`, with `this` as a handle to the running entity or task. If the function assigns a map to
/// `this`, that map becomes the whole state.
pub fn call(world: &mut World, code: &CombinedSource, function: &str, dt: Option<f64>) -> ScriptResult<Dynamic> {
    let runtime = &RUNTIME;
    #[cfg(feature = "attach")]
    let runtime = if world.cx().is_stepping_lines() { &super::stepping::RUNTIME } else { runtime };
    runtime.with_borrow_mut(|runtime| {
        if !runtime.scripts.contains_key(&code.key) {
            runtime.compile_and_cache(code)?;
        }
        let Runtime { engine, scripts, .. } = runtime;
        let Some(script) = scripts.get_mut(&code.key) else { return Ok(Dynamic::UNIT) };
        let mut global = engine.new_global_runtime_state();
        let mut scope = Scope::new();
        global.lib.push(script.functions.clone());
        global.constants.clone_from(&script.constants);
        let mut context = EvalContext::new(engine, &mut global, &mut script.caches, &mut scope, None);

        let me = world.cx().me();
        let mut this = Dynamic::from(me);
        let _loan = Loan::new(world);
        access::begin_call(&script.usages);
        // The two flags make it a method call, so that the first argument becomes a mutable `this`.
        let outcome = match dt {
            Some(dt) => context.call_fn_raw(function, true, true, &mut [&mut this, &mut Dynamic::from(dt)]),
            None => context.call_fn_raw(function, true, true, &mut [&mut this]),
        };
        // Rhai reports a script's `exit()` as an error, but it is only an early return.
        let result = outcome
            .or_else(|error| if let EvalAltResult::Exit(value, _) = *error { Ok(value) } else { Err(error) })?
            .flatten();
        access::write_back_copies()?;
        match this.read_lock::<Map>() {
            _ if this.is::<EntityId>() => Ok(result),
            Some(state) => fields::replace_state(me, &state, Position::NONE).map(|()| result),
            None => Err(format!("`{function}` has set `this` to `{this:?}`, but a state is a map").into()),
        }
    })
}
