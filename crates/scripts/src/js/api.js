// The functions that RavenDB gives to a script of a SQL ETL task.
kit => {
  const { natives, describe, isExact, forgetNumbers, Attachment } = kit;
  const { emit } = natives;
  const isObject = value => typeof value === 'object' && value !== null && !isExact(value);

  // All that is known of the current document. `loaded` and `attachments` are made when first needed.
  let current, line = 0;

  function identify(document, id) {
    let metadata = document['@metadata'];
    if (!isObject(metadata)) {
      metadata = {};
      // Hidden, so that a row or JSON made of the whole document has only what the source had.
      if (!Object.hasOwn(document, '@metadata')) {
        Object.defineProperty(document, '@metadata', { value: metadata, writable: true, configurable: true });
      }
    }
    metadata['@id'] ??= id;
    return { document, id, metadata, loaded: undefined, attachments: undefined };
  }

  function about(value, name) {
    if (value === current.document) return current;
    if (!isObject(value)) throw new TypeError(`${name}() takes a document`);
    return current.loaded?.get(value) ?? { id: value['@metadata']?.['@id'] ?? null, metadata: value['@metadata'] ?? {} };
  }

  function loadAll(ids) {
    if (!ids.every(id => typeof id === 'string')) throw new TypeError('load() takes an id or an array of ids, as text');
    const wanted = ids.filter(id => id !== ''), found = wanted.length > 0 ? natives.load(wanted) : [];
    let next = 0;
    return ids.map(id => {
      const answer = id === '' ? undefined : found[next++];
      if (!answer) return undefined;
      const document = JSON.parse(answer[1]);
      if (!isObject(document)) throw new TypeError(`the document ${answer[0]} is not a JSON object`);
      (current.loaded ??= new WeakMap()).set(document, identify(document, answer[0]));
      return document;
    });
  }

  function loadPath(document, path) {
    if (document == null) return document;
    if (typeof path !== 'string') throw new TypeError('loadPath() takes a document and a path such as Lines[].Product');
    let values = [document];
    for (const step of path.split('.')) values = values.flatMap(value => value?.[step.replace('[]', '')] ?? []);
    // Each document comes once.
    const ids = new Map(values.filter(id => typeof id === 'string').map(id => [id.toLowerCase(), id]));
    const documents = loadAll([...ids.values()]);
    return path.includes('[]') ? documents : ids.size === 0 ? null : documents[0];
  }

  const getAttachments = () => (current.metadata['@attachments'] ?? []).map(attachment => ({ ...attachment }));

  function listed(name, caller) {
    if (typeof name !== 'string') throw new TypeError(`${caller}() takes a name as text`);
    const names = (current.metadata['@attachments'] ?? []).map(attachment => attachment.Name);
    return names.includes(name) ? name : names.find(other => other?.toLowerCase() === name.toLowerCase());
  }

  function loadAttachment(asked) {
    const name = listed(asked, 'loadAttachment'), known = (current.attachments ??= new Map());
    if (name === undefined) return null;
    if (!known.has(name)) {
      const index = natives.attachment(current.id, name);
      known.set(name, index == null ? null : new Attachment(index));
    }
    return known.get(name);
  }

  const sizedText = (name, type) => (value, size = 50) => {
    if (typeof value !== 'string') throw new TypeError(`${name}() takes text, but was given ${value === null ? 'null' : kit.helpers.typeOf(value)}`);
    if (typeof size !== 'number') throw new TypeError(`${name}() takes its size as a number`);
    return { Type: type, Value: value, Size: size };
  };

  const onTexts = (name, test) => (text, other) => {
    if (typeof text !== 'string' || typeof other !== 'string') throw new TypeError(`${name}() takes two texts`);
    return test(text, other);
  };

  function isBefore(a, b) {
    const rank = value => (value === undefined ? 0 : value === null ? 1 : 2);
    if (rank(a) < 2 || rank(b) < 2) return rank(a) < rank(b);
    return typeof a === 'string' && typeof b === 'string' ? a.toLowerCase() < b.toLowerCase() : kit.less(a, b);
  }

  const readable = value => (value instanceof Attachment ? '[attachment]' : isObject(value) ? JSON.stringify(value) : String(value));
  const output = (...values) => natives.output(values.map(readable).join(' '));

  Object.assign(globalThis, {
    id: document => (document == null ? document : about(document, 'id').id),
    getMetadata: document => about(document, 'getMetadata').metadata,
    metadataFor: document => about(document, 'metadataFor').metadata,
    lastModified: document => (document == null ? document : kit.millisecondsOf(about(document, 'lastModified').metadata['@last-modified'])),
    load: ids => (ids == null ? ids : Array.isArray(ids) ? loadAll([...ids]) : loadAll([ids])[0]),
    loadPath,
    include() {},
    getAttachments,
    hasAttachment: name => listed(name, 'hasAttachment') !== undefined,
    loadAttachment,
    varchar: sizedText('varchar', 'AnsiString'),
    nvarchar: sizedText('nvarchar', 'String'),
    startsWith: onTexts('startsWith', (text, start) => text.toLowerCase().startsWith(start.toLowerCase())),
    endsWith: onTexts('endsWith', (text, end) => text.toLowerCase().endsWith(end.toLowerCase())),
    regex: onTexts('regex', (text, pattern) => new RegExp(pattern, /\\p\{/i.test(pattern) ? 'iu' : 'i').test(text)),
    Raven_Min: (a, b) => (isBefore(b, a) ? b : a),
    Raven_Max: (a, b) => (isBefore(a, b) ? b : a),
    scalarToRawString: (document, pick) => pick(document),
    output,
    console: { log: output },
  });
  kit.patch(Object, { map: () => (object, change, self) => Object.keys(object).map(key => change.call(self, object[key], key)) });
  kit.patch(String.prototype, {
    format: () => function (...values) {
      return this.replace(/\{(\d+)\}/g, (mark, index) => (values[index] === undefined ? mark : values[index]));
    },
  });

  const missing = name => () => { throw new TypeError(`${name}() is not available to the scripts of SQL tasks`); };
  for (const name of `put del cmpxchg counter counterRaw incrementCounter deleteCounter loadCounter getCounters hasCounter timeseries
    loadTimeSeries getTimeSeries hasTimeSeries getRevisionsCount`.split(/\s+/)) globalThis[name] = missing(name);

  const { tick, caught, thrown } = natives;
  Object.assign(kit.helpers, { tick, caught, thrown, at: (at, load) => ((line = at), load) });

  const NO_ROWS = [Array, Date, Map, Set, Attachment, kit.Exact];
  const isRow = value => typeof value === 'object' && value !== null
    && (Object.getPrototypeOf(value) === Object.prototype || !NO_ROWS.some(kind => value instanceof kind));

  // Gives the function that runs a script on a document.
  kit.prepare = (make, tables) => {
    const places = new Map(tables.map((table, place) => [table.toLowerCase(), place]));
    function placeOf(table) {
      const place = typeof table === 'string' ? places.get(table.toLowerCase()) : undefined;
      if (place !== undefined) return place;
      throw new TypeError(`loadTo() was given the table ${table}, but the script names only ${tables.join(', ')}`);
    }
    function loadInto(place, row) {
      if (!isRow(row)) throw new TypeError(`a row for ${tables[place]} must be an object whose properties are its columns`);
      emit(place, line, row, describe);
      return row;
    }
    const seal = loader => (kit.isShared ? Object.freeze(loader) : loader);
    const script = make(kit.helpers, table => {
      if (table === undefined) return seal((name, row) => loadInto(placeOf(name), row));
      const place = placeOf(table);
      return seal(row => loadInto(place, row));
    });
    return (document, id) => {
      try {
        line = 1;
        current = identify(document, id);
        script.call(document);
      } finally {
        current = undefined;
        forgetNumbers();
      }
    };
  };
}
