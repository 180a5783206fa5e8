about = 在轮次之间插入问答，或向消息中插入块
after_turn = 在这一轮之后插入问答：`forge show` 显示的编号、0（表示开头）或 `last`
prompt = 问答中用户的文本
reply = 问答中模型的文本
reasoning = 回复的推理；与 --before 连用时，表示新的推理块
messages = 从 FILE 读取问答，- 表示标准输入
before = 在这个块之前插入；指定消息最后一个块的下一个编号则追加到末尾。可重复指定
text = 与 --before 连用，表示新的文本块
after-help =
    每组问答单独成为一个轮次，后续轮次会重新编号。
    消息文件是 JSON 数组或 JSON Lines，以下两种对象交替出现，回复还可以带有 "reasoning_content":
    {"  {"}"role":"user","content":"..."{"}"}
    {"  {"}"role":"assistant","content":"..."{"}"}

    示例:
      forge insert last --after-turn last --prompt '2 + 2 等于几？' --reply '4'
      forge insert last --after-turn 0 --messages examples.json
      forge insert last --before last --reasoning '先核对单位。'
