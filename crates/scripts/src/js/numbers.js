// Numbers that a double cannot hold, and the operators of the rewritten script, which compute exactly with them or throw.
kit => {
  const MAX_DIGITS = 2000;
  // A whole result up to this size is an ordinary number again, so that it works as a condition, a case or an index.
  const SMALL = 2n ** 32n;
  const NUMERAL = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d+))?$/;
  const { Number: toDouble, Proxy } = globalThis, parseJson = JSON.parse;
  // One object for each value of the current document, so that Map, Set, switch and indexOf find it.
  const interned = new Map();
  let inUse = false;

  // A decimal is [units, scale], which stands for units / 10 ** scale.
  const ten = power => 10n ** BigInt(power);
  const abs = units => (units < 0n ? -units : units);
  const tooLong = () => new RangeError(`a number has more than ${MAX_DIGITS} digits`);

  function parse(text) {
    const match = NUMERAL.exec(text);
    if (!match) return undefined;
    const [, sign, whole, fraction = '', exponent = 0] = match;
    const scale = fraction.length - exponent;
    if (text.length > MAX_DIGITS || Math.abs(scale) > MAX_DIGITS) throw tooLong();
    const units = BigInt(sign + whole + fraction);
    return scale < 0 ? [units * ten(-scale), 0] : [units, scale];
  }

  function spell([units, scale]) {
    const digits = String(abs(units)).padStart(scale + 1, '0'), point = digits.length - scale;
    return (units < 0n ? '-' : '') + digits.slice(0, point) + (scale ? '.' + digits.slice(point) : '');
  }

  function trim([units, scale]) {
    for (; scale > 0 && units % 10n === 0n; scale--) units /= 10n;
    return [units, scale];
  }

  function align([a, aScale], [b, bScale]) {
    const scale = Math.max(aScale, bScale);
    return [a * ten(scale - aScale), b * ten(scale - bScale), scale];
  }

  function compare(a, b) {
    const [x, y] = align(a, b);
    return x < y ? -1 : x > y ? 1 : 0;
  }

  const printsAs = (double, decimal) => Number.isFinite(double) && compare(parse(String(double)), decimal) === 0;
  const isSafe = double => Math.abs(double) <= Number.MAX_SAFE_INTEGER;
  const inexact = what => new RangeError(
    `${what} would round a number that has more digits than JavaScript keeps; write Number(String(x)) to allow that`);

  function roundHalfAway([units, scale], places) {
    if (scale <= places) return [units * ten(places - scale), places];
    const step = ten(scale - places), rounded = (abs(units) + step / 2n) / step;
    return [units < 0n ? -rounded : rounded, places];
  }

  let isExact, decimalOf;
  class Exact {
    #decimal;
    constructor(decimal) { this.#decimal = decimal; }
    static {
      isExact = value => typeof value === 'object' && value !== null && #decimal in value;
      decimalOf = value => value.#decimal;
    }
    toString(radix = 10) {
      if (radix === 10) return spell(this.#decimal);
      if (this.#decimal[1] > 0) throw inexact('toString() with a radix');
      return this.#decimal[0].toString(radix);
    }
    toFixed(places = 0) { return spell(roundHalfAway(this.#decimal, places)); }
    toPrecision(digits) { return this.valueOf().toPrecision(digits); }
    toExponential(digits) { return this.valueOf().toExponential(digits); }
    toLocaleString() { return this.valueOf().toLocaleString(); }
    toJSON() { return JSON.rawJSON(spell(this.#decimal)); }
    valueOf() {
      const double = toDouble(spell(this.#decimal));
      if (isSafe(double) && printsAs(double, this.#decimal)) return double;
      throw inexact('this operation');
    }
  }

  function exact(untrimmed) {
    const decimal = trim(untrimmed), text = spell(decimal);
    if (decimal[1] === 0 && abs(decimal[0]) <= SMALL) return toDouble(text);
    if (text.length > MAX_DIGITS) throw tooLong();
    inUse = true;
    if (!interned.has(text)) interned.set(text, new Exact(decimal));
    return interned.get(text);
  }

  // A double, if that is what the text spells. Beyond 2^53 only an exponent says that it is one.
  function number(text) {
    const double = toDouble(text), decimal = parse(text);
    return (isSafe(double) || /e/i.test(text)) && printsAs(double, decimal) ? double : exact(decimal);
  }

  // Undefined for NaN and the infinities.
  function operand(value) {
    if (isExact(value)) return decimalOf(value);
    if (typeof value === 'bigint') return [value, 0];
    const spelled = typeof value === 'string' && parse(value.trim()), double = spelled ? 0 : toDouble(value);
    return spelled || (Number.isInteger(double) ? [BigInt(double), 0] : parse(String(double)));
  }

  // `plain` is right for NaN and the infinities, whatever the other side's digits.
  const arithmetic = (plain, compute) => (a, b) => {
    if (!isExact(a) && !isExact(b)) return plain(a, b);
    const x = operand(a), y = operand(b);
    return (x && y ? compute(x, y) : undefined) ?? plain(x ? sign(x) : a, y ? sign(y) : b);
  };
  const sign = decimal => compare(decimal, [0n, 0]);
  const aligned = compute => (a, b) => {
    const [x, y, scale] = align(a, b);
    return compute(x, y, scale);
  };
  const comparison = plain => arithmetic(plain, (a, b) => plain(compare(a, b), 0));

  const sum = arithmetic((a, b) => a + b, aligned((x, y, scale) => exact([x + y, scale])));
  const isText = value => typeof value === 'string' || (typeof value === 'object' && value !== null && !isExact(value));
  const add = (a, b) => (isExact(a) && isText(b) ? String(a) + b : isExact(b) && isText(a) ? a + String(b) : sum(a, b));
  const subtract = arithmetic((a, b) => a - b, aligned((x, y, scale) => exact([x - y, scale])));
  const multiply = arithmetic((a, b) => a * b, (a, b) => exact([a[0] * b[0], a[1] + b[1]]));
  const divide = arithmetic((a, b) => a / b, aligned((x, y) => {
    if (y === 0n) return undefined;
    // A quotient that ends needs no more places than the divisor has factors 2 or 5.
    const places = y.toString(2).length, scaled = x * ten(places);
    if (scaled % y !== 0n) throw inexact('this division');
    return exact([scaled / y, places]);
  }));
  const modulo = arithmetic((a, b) => a % b, aligned((x, y, scale) => (y === 0n ? undefined : exact([x % y, scale]))));
  const remainder = (a, b) => (isExact(a) && (b === Infinity || b === -Infinity) ? a : modulo(a, b));
  function power(a, b) {
    if (!isExact(a) && !isExact(b)) return a ** b;
    if (!Number.isInteger(b) || isExact(b) || b < 0 || b > 64) throw inexact('this power');
    return exact([decimalOf(a)[0] ** BigInt(b), decimalOf(a)[1] * b]);
  }
  const less = comparison((a, b) => a < b), atMost = comparison((a, b) => a <= b);
  const greater = comparison((a, b) => a > b), atLeast = comparison((a, b) => a >= b);
  const equalValue = comparison((a, b) => a == b);
  const equal = (a, b) => (a == null || b == null ? a == b : equalValue(a, b));
  const isNumber = value => typeof value === 'number' || isExact(value);
  const same = (a, b) => (isNumber(a) && isNumber(b) ? equalValue(a, b) : a === b);
  const negate = a => (isExact(a) ? multiply(a, -1) : -a);

  // Gives the properties of `holder` that are named in `changes` a new behaviour, built on the old.
  function patch(holder, changes) {
    for (const [name, change] of Object.entries(changes)) {
      Object.defineProperty(holder, name, { value: change(holder[name]), writable: true, configurable: true });
    }
  }

  const onExact = compute => plain => (value, other) => (inUse && isExact(value) ? compute(value, other) : plain(value, other));
  const truncate = value => subtract(value, remainder(value, 1));
  const floor = value => subtract(truncate(value), less(remainder(value, 1), 0) ? 1 : 0);
  const extreme = wins => plain => (...values) => (inUse && values.some(isExact)
    ? values.map(value => (isExact(value) ? value : +value)).reduce((a, b) => (b !== b || wins(b, a) ? b : a))
    : plain(...values));
  const isInteger = onExact(value => decimalOf(value)[1] === 0);
  const parsers = { parseFloat: onExact(value => value), parseInt: onExact(truncate) };
  const tests = { isNaN: onExact(() => false), isFinite: onExact(() => true) };
  patch(Math, {
    abs: onExact(value => (less(value, 0) ? negate(value) : value)),
    sign: onExact(value => sign(decimalOf(value))),
    trunc: onExact(truncate),
    floor: onExact(floor),
    ceil: onExact(value => subtract(0, floor(negate(value)))),
    round: onExact(value => floor(add(value, 0.5))),
    pow: onExact(power),
    min: extreme(less),
    max: extreme(greater),
  });
  patch(Number, {
    ...parsers, ...tests, isInteger,
    isSafeInteger: onExact(value => decimalOf(value)[1] === 0 && isSafe(toDouble(String(value)))),
  });
  patch(globalThis, {
    ...parsers, ...tests,
    Number: plain => new Proxy(plain, { apply: (_, __, values) => (isExact(values[0]) ? values[0] : plain(...values)) }),
  });
  patch(Number.prototype, { constructor: () => Number });

  const revive = (value, source) => (
    typeof value === 'number' && source !== undefined && (source.length > 15 || /e/i.test(source)) ? number(source) : value);
  const parseExactly = (text, reviver) => parseJson(text, function (key, value, context) {
    // The engine loses the digits of a key's second value.
    if (typeof value === 'number' && context.source === undefined && !reviver) throw new SyntaxError(`the key ${key} comes twice`);
    const revived = revive(value, context.source);
    return typeof reviver === 'function' ? reviver.call(this, key, revived, context) : revived;
  });
  patch(JSON, {
    parse: plain => (value, reviver) => {
      const text = `${value}`;
      return kit.natives.hasLongNumbers(text) ? parseExactly(text, reviver) : plain(text, reviver);
    },
  });

  function forgetNumbers() {
    if (inUse) interned.clear();
    inUse = false;
  }

  Object.assign(kit, { patch, isExact, Exact, forgetNumbers, less });
  kit.toFixed = (text, places) => spell(roundHalfAway(parse(text), places));
  kit.parseDocument = text => (forgetNumbers(), parseExactly(text));
  // Most documents have no such number, and pay one test for each operator.
  kit.helpers = {
    number,
    add: (a, b) => (inUse ? add(a, b) : a + b),
    subtract: (a, b) => (inUse ? subtract(a, b) : a - b),
    multiply: (a, b) => (inUse ? multiply(a, b) : a * b),
    divide: (a, b) => (inUse ? divide(a, b) : a / b),
    remainder: (a, b) => (inUse ? remainder(a, b) : a % b),
    power: (a, b) => (inUse ? power(a, b) : a ** b),
    less: (a, b) => (inUse ? less(a, b) : a < b),
    atMost: (a, b) => (inUse ? atMost(a, b) : a <= b),
    greater: (a, b) => (inUse ? greater(a, b) : a > b),
    atLeast: (a, b) => (inUse ? atLeast(a, b) : a >= b),
    equal: (a, b) => (inUse ? equal(a, b) : a == b),
    unequal: (a, b) => (inUse ? !equal(a, b) : a != b),
    same: (a, b) => (inUse ? same(a, b) : a === b),
    different: (a, b) => (inUse ? !same(a, b) : a !== b),
    negate: a => (inUse ? negate(a) : -a),
    plus: a => (inUse && isExact(a) ? a : +a),
    typeOf: a => (inUse && isExact(a) ? 'number' : typeof a),
    // `a[k] += b` is `place(a)[k](add, b)`, which evaluates each part once and in order.
    place: object => new Proxy({}, {
      get(_, key) {
        const old = object[key];
        return (operate, value) => (object[key] = operate(old, value));
      },
    }),
  };
}
