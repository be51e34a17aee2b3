// .NET's spellings of dates, time spans and numbers, in its invariant culture.
kit => {
  const DAYS = ['Sunday', 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday'];
  const MONTHS = ['January', 'February', 'March', 'April', 'May', 'June', 'July', 'August', 'September', 'October',
    'November', 'December'];
  const SORTABLE = "yyyy-MM-dd'T'HH:mm:ss", LONG_DAY = 'dddd, dd MMMM yyyy';
  const STANDARD = new Map(Object.entries({
    d: 'MM/dd/yyyy', D: LONG_DAY, f: `${LONG_DAY} HH:mm`, F: `${LONG_DAY} HH:mm:ss`, U: `${LONG_DAY} HH:mm:ss`,
    g: 'MM/dd/yyyy HH:mm', G: 'MM/dd/yyyy HH:mm:ss', m: 'MMMM dd', M: 'MMMM dd', y: 'yyyy MMMM', Y: 'yyyy MMMM',
    o: `${SORTABLE}.fffffffK`, O: `${SORTABLE}.fffffffK`, s: SORTABLE, u: "yyyy-MM-dd HH:mm:ss'Z'",
    r: "ddd, dd MMM yyyy HH:mm:ss 'GMT'", R: "ddd, dd MMM yyyy HH:mm:ss 'GMT'", t: 'HH:mm', T: 'HH:mm:ss',
  }));
  const pad = (number, width) => String(number).padStart(width, '0');
  const unknown = format => new RangeError(`the format ${format} is not supported`);

  // A moment is a Date, the seven digits of its second's fraction, and whether it was marked as UTC.
  function moment(value) {
    if (value instanceof Date) return { date: value, fraction: pad(value.getUTCMilliseconds(), 3) + '0000', zone: 'Z' };
    const match = typeof value === 'string' && /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,7}))?(Z?)$/.exec(value);
    const date = match && new Date(match[1] + 'Z');
    if (!match || isNaN(date)) return undefined;
    return { date, fraction: (match[2] ?? '').padEnd(7, '0'), zone: match[3] };
  }

  function formatDate({ date, fraction, zone }, format = 'G') {
    if (isNaN(date)) throw new RangeError('the Date is invalid');
    if (format.length === 1 && !STANDARD.has(format)) throw unknown(format);
    const parts = /'([^']*)'|"([^"]*)"|\\(.)|%|\.F+|([dMyHhmsfFtKz])\4*/g;
    return (STANDARD.get(format) ?? format).replace(parts, (part, single, double, escaped, letter) => {
      const count = part.length, two = number => pad(number, Math.min(count, 2));
      const named = (name, number) => (count > 3 ? name : count === 3 ? name.slice(0, 3) : two(number));
      if (part[0] === '.') return `.${fraction.slice(0, count - 1)}`.replace(/\.?0*$/, '');
      switch (letter) {
        case 'd': return named(DAYS[date.getUTCDay()], date.getUTCDate());
        case 'M': return named(MONTHS[date.getUTCMonth()], date.getUTCMonth() + 1);
        case 'y': return pad(count > 2 ? date.getUTCFullYear() : date.getUTCFullYear() % 100, count);
        case 'H': return two(date.getUTCHours());
        case 'h': return two(date.getUTCHours() % 12 || 12);
        case 'm': return two(date.getUTCMinutes());
        case 's': return two(date.getUTCSeconds());
        case 'f': return fraction.slice(0, count);
        case 'F': return fraction.slice(0, count).replace(/0+$/, '');
        case 't': return (date.getUTCHours() < 12 ? 'AM' : 'PM').slice(0, count);
        case 'K': return zone;
        case 'z': return ['+0', '+00'][count - 1] ?? '+00:00';
        default: return single ?? double ?? escaped ?? '';
      }
    });
  }

  const group = text => text.replace(/\d+/, whole => whole.replace(/\B(?=(\d{3})+$)/g, ','));

  // .NET's standard formats round a double's true value, and a tie to the even digit.
  function fixed(number, places) {
    if (kit.isExact(number)) return number.toFixed(places);
    const long = number.toFixed(100), end = long.length - 100 + places;
    const staysDown = /^50*$/.test(long.slice(end)) && /[02468]\.?$/.test(long.slice(0, end));
    return staysDown ? long.slice(0, end).replace(/\.$/, '') : kit.toFixed(long, places);
  }

  function formatNumber(number, format = 'G') {
    if (/^[GgRr]$/.test(format) || !isFinite(number)) return String(number);
    const [, letter, places] = /^([FN])(\d\d?)?$/i.exec(format) ?? [];
    if (letter) return (/n/i.test(letter) ? group : String)(fixed(number, +(places ?? 2)));
    const [, whole, needed = '', optional = ''] = /^([#,]*[0,]*)(?:\.(0*)(#*))?$/.exec(format) ?? [];
    if (!whole || whole.endsWith(',')) throw unknown(format);
    // Its custom formats round the first 15 digits.
    const rounded = kit.toFixed(kit.isExact(number) ? String(number) : number.toPrecision(15), needed.length + optional.length);
    const [, sign, digits, decimals] = /^(-?)0?(\d*)\.?(\d*)$/.exec(rounded);
    const fraction = decimals.replace(/0+$/, '').padEnd(needed.length, '0');
    const padded = digits.padStart(whole.replace(/[#,]/g, '').length, '0');
    return sign + (whole.includes(',') ? group(padded) : padded) + (fraction && `.${fraction}`);
  }

  function timeSpan(signedTicks) {
    const ticks = signedTicks < 0n ? -signedTicks : signedTicks;
    const seconds = ticks / 10_000_000n, fraction = ticks % 10_000_000n, days = seconds / 86400n;
    const clock = [seconds / 3600n % 24n, seconds / 60n % 60n, seconds % 60n].map(part => pad(part, 2)).join(':');
    return (signedTicks < 0n ? '-' : '') + (days ? `${days}.` : '') + clock + (fraction ? `.${pad(fraction, 7)}` : '');
  }

  function ticksOf(value) {
    const found = moment(value);
    if (!found) throw new TypeError('compareDates() takes Dates, or text such as 2020-01-02T03:04:05.0000000Z');
    return BigInt(Math.floor(found.date / 1000)) * 10_000_000n + BigInt(found.fraction);
  }

  // A locale would be ignored by the engine, and give another text than the script's author saw.
  kit.inEnglish = spell => () => function (locale, options) {
    if ((locale ?? 'en-US') !== 'en-US' || options !== undefined) throw new RangeError('locales and their options are not supported');
    return spell(this);
  };
  kit.patch(Number.prototype, { toLocaleString: kit.inEnglish(number => formatNumber(number, '#,##0.###')) });
  kit.formatDate = (date, format) => formatDate(moment(date), format);
  kit.millisecondsOf = text => (moment(text) ? Number(ticksOf(text)) / 10_000 : undefined);

  Object.assign(globalThis, {
    toStringWithFormat(value, format, culture) {
      if (culture || /^[a-z]{2}-[A-Z]{2}$/.test(format)) throw new RangeError('toStringWithFormat() supports no culture');
      if (typeof value === 'boolean') return value ? 'True' : 'False';
      if (typeof value === 'number' || kit.isExact(value)) return formatNumber(value, format || undefined);
      if (moment(value)) return formatDate(moment(value), format || undefined);
      throw new TypeError('toStringWithFormat() takes a date, a number or a boolean');
    },
    convertJsTimeToTimeSpanString: milliseconds => timeSpan(BigInt(Math.trunc(milliseconds * 10_000))),
    convertToTimeSpanString(...values) {
      const parts = values.map(value => BigInt(String(value)));
      if (parts.length === 1) return timeSpan(parts[0]);
      if (parts.length < 3 || parts.length > 5) throw new TypeError('convertToTimeSpanString() takes 1, 3, 4 or 5 numbers');
      const [days, hours, minutes, seconds, milliseconds = 0n] = parts.length === 3 ? [0n, ...parts] : parts;
      return timeSpan(((((days * 24n + hours) * 60n + minutes) * 60n + seconds) * 1000n + milliseconds) * 10_000n);
    },
    compareDates(first, second, operation = 'Subtract') {
      // RavenDB compares two texts as texts.
      const areTexts = typeof first === 'string' && typeof second === 'string';
      const difference = () => ticksOf(first) - ticksOf(second);
      switch (operation) {
        case 'Subtract': return timeSpan(difference());
        case 'Equal': return areTexts ? first === second : difference() === 0n;
        case 'NotEqual': return areTexts ? first !== second : difference() !== 0n;
        case 'GreaterThan': return difference() > 0n;
        case 'GreaterThanOrEqual': return difference() >= 0n;
        case 'LessThan': return difference() < 0n;
        case 'LessThanOrEqual': return difference() <= 0n;
        default: throw new RangeError(`compareDates() has no operation ${operation}`);
      }
    },
  });
}
