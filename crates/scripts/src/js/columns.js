// Describes the values of a row that are not plain, for cells.rs.
kit => {
  const { isExact } = kit;
  // The parameter types of ADO.NET and of its drivers for SQL Server, PostgreSQL, MySQL and Oracle.
  const TYPES = new Set(`ansistring ansistringfixedlength array bfile bigint binary binarydouble binaryfloat bit blob bool
    boolean box byte bytea char cidr circle citext clob currency date daterange datetime datetime2 datetimeoffset decimal double
    enum float geography geometry guid hstore image inet int int16 int24 int32 int64 integer interval intervalds intervalym json
    jsonb jsonpath line long longblob longraw longtext lseg ltree macaddr macaddr8 mediumblob mediumtext money multirange name
    nchar nclob newdate newdecimal ntext numeric nvarchar nvarchar2 object oid path point polygon range raw real sbyte set single
    smalldatetime smallint smallmoney string stringfixedlength text time timestamp timestampltz timestamptz timetz tinyblob
    tinyint tinytext tsquery tsvector ubyte uint16 uint24 uint32 uint64 uniqueidentifier unknown uuid varbinary varbit varchar
    varchar2 variant varnumeric varstring xml xmltype year`.split(/\s+/));

  let indexOf;
  class Attachment {
    #index;
    constructor(index) { this.#index = index; }
    static { indexOf = value => (#index in value ? value.#index : undefined); }
    toString() { throw new TypeError('an attachment can only be the whole value of a column'); }
    toJSON() { return this.toString(); }
  }

  const unfit = (column, what) => new TypeError(`the column ${column} cannot take ${what}`);

  function dateText(date, column) {
    if (isNaN(date)) throw unfit(column, 'an invalid Date');
    return `${date.toISOString().slice(0, -1)}0000Z`;
  }

  // JSON.stringify would drop these or write an empty object.
  function checkKind(value, column) {
    if (typeof value === 'function' || typeof value === 'symbol') throw unfit(column, `a ${typeof value}`);
    if (value instanceof Map || value instanceof Set) throw unfit(column, 'a Map or a Set: make it an object or an array');
  }

  const jsonOf = (value, column) => JSON.stringify(value, function (key, item) {
    if (typeof item === 'string') return this[key] instanceof Date ? dateText(this[key], column) : item;
    if (typeof item === 'number') return Number.isFinite(item) ? item : String(item);
    if (typeof item === 'bigint') return JSON.rawJSON(String(item));
    if (item === null && this[key] instanceof Date) return dateText(this[key], column);
    checkKind(item, column);
    return item ?? null;
  });

  function describeValue(value, column) {
    if (typeof value === 'bigint' || isExact(value)) return { number: String(value) };
    checkKind(value, column);
    if (typeof value !== 'object' || value === null) return { plain: value };
    if (value instanceof Date) return { plain: dateText(value, column) };
    if (value instanceof String || value instanceof Number || value instanceof Boolean) return { plain: value.valueOf() };
    const attachment = indexOf(value);
    return attachment === undefined ? { json: jsonOf(value, column) } : { attachment };
  }

  function describeParameter({ Type: type, Value: value, Size: size }, column) {
    const isKnown = name => TYPES.has(name.trim().toLowerCase());
    if (typeof type !== 'string' || !(TYPES.has(type.toLowerCase()) || type.split('|').every(isKnown))) {
      throw unfit(column, 'an object with a Value whose Type is no SQL type; pass it through JSON.stringify() to store it as JSON');
    }
    if (size != null && !Number.isInteger(size)) throw unfit(column, 'a Size that is no whole number');
    const description = describeValue(value, column);
    description.type = type;
    if (size > 0) {
      description.size = Math.min(size, 2 ** 31 - 1);
      if (typeof value === 'string' && value.length > size && (value.length > 2 * size || [...value].length > size)) {
        throw new RangeError(`the text for the column ${column} is longer than its stated size of ${size} characters`);
      }
    }
    return description;
  }

  kit.Attachment = Attachment;
  kit.describe = (value, column) => (Object.hasOwn(value, 'Type') && Object.hasOwn(value, 'Value')
    ? describeParameter(value, column)
    : describeValue(value, column));
}
