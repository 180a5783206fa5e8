about = 更改会话的工作目录
sessions = 会话的 ID、标题或其中唯一的片段，也可以是 `last`、日志文件或会话目录
from = 移动 OLD 及其子目录下的所有会话，使 OLD/x 变为 DIR/x；OLD 可以是其他系统的路径
to = 新的工作目录，必须已经存在
wait = 等待 DSH 退出
after-help =
    不加 --apply 时只列出将要发生的改动。子代理随所属的会话一起移动，项目文件不会移动。请先退出 DSH。

    示例:
      forge mv e2f87a60 --to ~/code/app --apply
      forge mv --from 'D:\code' --to ~/code --apply
