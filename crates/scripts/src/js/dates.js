// Makes UTC the local time. The engine would ask the process for its zone.
kit => {
  const { patch, formatDate, inEnglish } = kit;
  const Plain = Date, plainParse = Date.parse, prototype = Date.prototype;
  const ISO_DAY = /^(\d{4}|[+-]\d{6})(-\d\d){0,2}$/, ISO_TIME = /^[\d+-]+T[\d:.,]+$/;
  const ZONE = /\dZ|\b(Z|UTC?|GMT|[ECMP][SD]T|[CEW]ES?T)\b|:[\d.]+\s*([AP]M\s*)?[+-]\d/i;

  function parse(value) {
    const text = String(value).trim();
    if (ISO_TIME.test(text)) return plainParse(`${text}Z`);
    return plainParse(ISO_DAY.test(text) || ZONE.test(text) ? text : `${text} Z`);
  }

  for (const part of ['FullYear', 'Month', 'Date', 'Day', 'Hours', 'Minutes', 'Seconds', 'Milliseconds']) {
    prototype[`get${part}`] = prototype[`getUTC${part}`];
    if (part !== 'Day') prototype[`set${part}`] = prototype[`setUTC${part}`];
  }
  const spelled = format => date => (isNaN(date) ? 'Invalid Date' : formatDate(date, format));
  const method = format => () => function () { return spelled(format)(this); };
  const DAY = 'ddd MMM dd yyyy', TIME = "HH:mm:ss 'GMT+0000 (Coordinated Universal Time)'";
  patch(prototype, {
    getTimezoneOffset: () => function () { return isNaN(this) ? NaN : 0; },
    getYear: () => function () { return this.getUTCFullYear() - 1900; },
    setYear: () => function (year) { return this.setUTCFullYear(year >= 0 && year < 100 ? 1900 + year : year); },
    toString: method(`${DAY} ${TIME}`),
    toDateString: method(DAY),
    toTimeString: method(TIME),
    toLocaleString: inEnglish(spelled('M/d/yyyy, h:mm:ss tt')),
    toLocaleDateString: inEnglish(spelled('M/d/yyyy')),
    toLocaleTimeString: inEnglish(spelled('h:mm:ss tt')),
  });

  function timeOf(values) {
    if (values.length !== 1) return values.length === 0 ? Plain.now() : Plain.UTC(...values);
    const [value] = values;
    const isText = typeof value === 'string' || value instanceof String || Array.isArray(value);
    return isText ? parse(value) : value;
  }

  Plain.parse = parse;
  globalThis.Date = prototype.constructor = new Proxy(Plain, {
    apply: () => new Plain().toString(),
    construct: (_, values, target) => Reflect.construct(Plain, [timeOf(values)], target),
  });
}
