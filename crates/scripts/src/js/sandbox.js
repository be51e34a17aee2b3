// Takes away what reaches past one document, and freezes the rest where documents share it.
kit => {
  const removed = /Array$|^(Shared)?ArrayBuffer$|^(DataView|Atomics|Promise|Proxy|WeakRef|FinalizationRegistry|queueMicrotask|performance|DOMException|AsyncDisposableStack)$/;
  for (const name of Object.getOwnPropertyNames(globalThis)) {
    if (name !== 'Array' && removed.test(name)) delete globalThis[name];
  }
  delete Array.fromAsync;
  // These two keep their values inside the engine, where freezing does not reach.
  delete Error.prepareStackTrace;
  delete Error.stackTraceLimit;
  // Without this accessor, `__proto__` is a key like any other.
  delete Object.prototype.__proto__;

  // Code made from text would not be rewritten. RavenDB refuses it too.
  function compile() { throw new TypeError('scripts cannot make code from text'); }
  const generator = Object.getPrototypeOf(function* () {});
  compile.prototype = Function.prototype;
  for (const holder of [Function.prototype, generator]) kit.patch(holder, { constructor: () => compile });
  globalThis.eval = globalThis.Function = compile;

  if (!kit.isShared) return;

  const reached = new Set([
    globalThis, generator, kit.Exact, kit.Attachment,
    Object.getOwnPropertyDescriptor((function () { return arguments; })(), 'callee').get,
    ...[[].values(), ''[Symbol.iterator](), new Map().keys(), new Set().keys(), ''.matchAll(/a/g), [].values().drop(0),
      Iterator.from({ next() {} }), Iterator.concat?.(), Iterator.zip?.([]), Iterator.zipKeyed?.({}),
    ].map(iterator => iterator && Object.getPrototypeOf(iterator)),
  ]);

  // A frozen property would also forbid one of its name on each object that inherits it.
  function allowOverriding(prototype, name) {
    const value = prototype[name];
    reached.add(value);
    Object.defineProperty(prototype, name, {
      get: () => value,
      set(own) { Object.defineProperty(this, name, { value: own, writable: true, enumerable: true, configurable: true }); },
    });
  }
  for (const name of Object.getOwnPropertyNames(Object.prototype)) allowOverriding(Object.prototype, name);
  for (const name of ['name', 'message']) allowOverriding(Error.prototype, name);

  // A Set's iterator also visits what is added on the way.
  for (const object of reached) {
    if (Object(object) !== object) continue;
    Object.freeze(object);
    reached.add(Object.getPrototypeOf(object));
    for (const key of Reflect.ownKeys(object)) {
      const { value, get, set } = Object.getOwnPropertyDescriptor(object, key);
      reached.add(value).add(get).add(set);
    }
  }
}
