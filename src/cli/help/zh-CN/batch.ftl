about = 按计划文件批量编辑多个会话，要么全部成功，要么都不改动
plan = JSON Lines 文件，- 表示标准输入
check = 不写入；如果计划会产生改动，则以状态 1 退出
after-help =
    计划文件每行一个 JSON 对象:
    {"  {"}"op":"patch","session":"e2f87a60","block":"476.1","expect":"旧","text":"新"{"}"}
    {"  {"}"op":"replace","session":"*","kind":"text","old":"v1 API","new":"v2 API"{"}"}
    {"  {"}"op":"rewind","session":"fixtures/a/session.v4.jsonl.zstd","to_turn":3{"}"}
    {"  {"}"op":"insert","session":"last","after_turn":2,"prompt":"问","reply":"答"{"}"}
    {"  {"}"op":"drop","session":"last","turn":2,"expect":"该轮的提示词"{"}"}
    {"  {"}"op":"drop","session":"last","block":"42.0","expect":"该块的文本"{"}"}
    {"  {"}"op":"set","session":"last","title":"发布说明","archived":false{"}"}
    patch 行可以用 "match" 代替 "block"。patch 行和 replace 行还可以带有 "kind" 和 "mode"。
    地址以执行计划之前的日志为准，相对路径从计划文件所在的目录算起。
    所有会话要么全部修改，要么都不修改；再次运行不会产生任何改动。

    示例:
      forge batch edits.jsonl
      forge batch edits.jsonl --check
